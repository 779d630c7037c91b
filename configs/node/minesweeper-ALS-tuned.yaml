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
  layers_mp: 15
  dim_inner: 32
  dropout: 0.25
  als:
    heads: 1
    alpha: 0.7
    skip_connections: 2
    asym: True
    attention: False
    self_loops: False
train:
  auto_resume: True
  eval_period: 10
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  num_warmup_epochs: 20
  max_epoch: 1200
