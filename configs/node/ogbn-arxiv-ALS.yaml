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
    heads: 7
    alpha: 0.14
    skip_connections: 5
    asym: False
    attention: False
    self_loops: True
train:
  auto_resume: True
  patience: 100
optim:
  optimizer: adam
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: none
  max_epoch: 1000
