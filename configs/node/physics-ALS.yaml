# The ALS authors' settings for Physics.
metric_best: accuracy
dataset:
  format: PyG-Coauthor
  name: Physics
  to_undirected: True
  split_mode: random
  split: [0.6, 0.2, 0.2]
model:
  type: als_single
gnn:
  layer_type: als
  layers_pre_mp: 0
  dim_inner: 64
  dropout: 0.6
  als:
    self_loops: True
    heads: 2
    alpha: 0.46
    skip_connections: 6
    asym: False
    dot_attention: True
train:
  auto_resume: True
  patience: 100
optim:
  optimizer: adam
  weight_decay: 0.0
  scheduler: none
  max_epoch: 1000
  base_lr: 0.001
