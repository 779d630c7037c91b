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
    self_loops: True
    heads: 4
    alpha: 0.22
    skip_connections: 3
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
  base_lr: 0.01
