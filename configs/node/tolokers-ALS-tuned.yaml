# ALS on Tolokers, chosen on the validation nodes of split 0: with attention and an annealed rate.
metric_best: auc
dataset:
  format: PyG-HeterophilousGraphDataset
  name: Tolokers
  to_undirected: True
  split_mode: standard
model:
  type: als_single
gnn:
  layer_type: als
  layers_pre_mp: 2
  dim_inner: 32
  dropout: 0.5
  als:
    self_loops: True
    heads: 1
    alpha: 0.07
    skip_connections: 6
    asym: False
    attention: True
train:
  auto_resume: True
  patience: 100
  eval_period: 5
optim:
  optimizer: adam
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  max_epoch: 700
  base_lr: 0.02
  num_warmup_epochs: 20
