# The ALS authors' settings for CS.
metric_best: accuracy
dataset:
  format: PyG-Coauthor
  name: CS
  to_undirected: True
  split_mode: random
  split: [0.6, 0.2, 0.2]
model:
  type: als_multi
gnn:
  layer_type: als
  layers_mp: 4
  dim_inner: 160
  dropout: 0.5
  als:
    self_loops: True
    heads: 5
    alpha: 0.39
    skip_connections: 4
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
  base_lr: 0.005
