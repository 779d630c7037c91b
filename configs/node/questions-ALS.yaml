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
    heads: 3
    alpha: 0.06
    skip_connections: 5
    asym: False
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
