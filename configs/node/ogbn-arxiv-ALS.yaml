# The ALS authors' settings for ogbn-arxiv.
metric_best: accuracy
dataset:
  format: OGB
  name: ogbn-arxiv
  to_undirected: True
  split_mode: standard
model:
  type: als_single
gnn:
  layer_type: als
  layers_pre_mp: 2
  dim_inner: 224
  dropout: 0.5
  als:
    self_loops: True
    heads: 7
    alpha: 0.14
    skip_connections: 5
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
  base_lr: 0.001
