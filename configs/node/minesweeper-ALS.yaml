# The ALS authors' settings for Minesweeper.
metric_best: auc
dataset:
  format: PyG-HeterophilousGraphDataset
  name: Minesweeper
  to_undirected: True
  split_mode: standard
model:
  type: als_multi
gnn:
  layer_type: als
  layers_mp: 5
  dim_inner: 32
  dropout: 0.4
  als:
    heads: 1
    alpha: 0.32
    skip_connections: 3
    asym: True
    dot_attention: False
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
