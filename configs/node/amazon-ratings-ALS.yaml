# The ALS authors' settings for Amazon-ratings.
metric_best: accuracy
dataset:
  format: PyG-HeterophilousGraphDataset
  name: Amazon-ratings
  to_undirected: True
  split_mode: standard
model:
  type: als_multi
gnn:
  layer_type: als
  layers_mp: 3
  dim_inner: 320
  dropout: 0.4
  als:
    self_loops: True
    heads: 10
    alpha: 0.53
    skip_connections: 1
    asym: True
    dot_attention: False
train:
  auto_resume: True
  patience: 100
optim:
  optimizer: adam
  weight_decay: 0.0
  scheduler: none
  max_epoch: 1000
  base_lr: 0.001
