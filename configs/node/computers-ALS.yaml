# The ALS authors' settings for Computers.
metric_best: accuracy
dataset:
  format: PyG-Amazon
  name: Computers
  split_mode: random
  split: [0.6, 0.2, 0.2]
  to_undirected: True
model:
  type: als_multi
gnn:
  layer_type: als
  layers_mp: 3
  dim_inner: 96
  dropout: 0.3
  als:
    self_loops: True
    heads: 3
    alpha: 0.08
    skip_connections: 5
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
  base_lr: 0.01
