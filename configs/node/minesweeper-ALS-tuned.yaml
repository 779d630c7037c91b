# ALS on Minesweeper, chosen on the validation nodes of split 0: deep, without attention or loops.
metric_best: auc
dataset:
  format: PyG-HeterophilousGraphDataset
  name: Minesweeper
  to_undirected: True
  split_mode: standard
model:
  type: als_multi
gnn:
  layer_type: als
  dim_inner: 32
  layers_mp: 15
  dropout: 0.25
  als:
    self_loops: False
    heads: 1
    asym: True
    alpha: 0.7
    skip_connections: 2
    attention: False
train:
  auto_resume: True
  eval_period: 10
optim:
  optimizer: adam
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  max_epoch: 1200
  base_lr: 0.01
  num_warmup_epochs: 20
