# The ALS authors' settings for Roman-empire.
metric_best: accuracy
dataset:
  format: PyG-HeterophilousGraphDataset
  name: Roman-empire
  to_undirected: True
  split_mode: standard
model:
  type: als_multi
gnn:
  layer_type: als
  layers_mp: 3
  dim_inner: 128
  dropout: 0.5
  als:
    heads: 4
    alpha: 0.22
    skip_connections: 3
    asym: True
    dot_attention: False
    self_loops: True
train:
  auto_resume: True
  patience: 100
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0
  scheduler: none
  max_epoch: 1000
