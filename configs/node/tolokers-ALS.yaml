# The ALS authors' settings for Tolokers.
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
    attention: False
train:
  auto_resume: True
  patience: 100
optim:
  optimizer: adam
  weight_decay: 0.0
  scheduler: none
  max_epoch: 1000
  base_lr: 0.01
