# The ALS authors' settings for Questions.
metric_best: auc
dataset:
  format: PyG-HeterophilousGraphDataset
  name: Questions
  to_undirected: True
  split_mode: standard
model:
  type: als_single
gnn:
  layer_type: als
  layers_pre_mp: 2
  dim_inner: 96
  dropout: 0.7
  als:
    self_loops: True
    heads: 3
    alpha: 0.06
    skip_connections: 5
    asym: False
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
