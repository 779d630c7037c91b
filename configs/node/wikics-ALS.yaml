# The ALS authors' settings for WikiCS.
metric_best: accuracy
dataset:
  format: PyG-WikiCS
  name: WikiCS
  to_undirected: True
  split_mode: random
  split: [0.6, 0.2, 0.2]
model:
  type: als_single
gnn:
  layer_type: als
  layers_pre_mp: 1
  dim_inner: 192
  dropout: 0.4
  als:
    self_loops: True
    heads: 6
    alpha: 0.14
    skip_connections: 0
    asym: True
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
