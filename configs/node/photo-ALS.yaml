# The ALS authors' settings for Photo.
metric_best: accuracy
dataset:
  format: PyG-Amazon
  name: Photo
  to_undirected: True
  split_mode: random
  split: [0.6, 0.2, 0.2]
model:
  type: als_multi
gnn:
  layer_type: als
  layers_mp: 5
  dim_inner: 32
  dropout: 0.5
  als:
    self_loops: True
    heads: 1
    alpha: 0.2
    skip_connections: 1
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
