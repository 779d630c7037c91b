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
  dim_inner: 32
  layers_mp: 5
  dropout: 0.4
  als:
    self_loops: True
    heads: 1
    asym: True
    alpha: 0.32
    skip_connections: 3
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
