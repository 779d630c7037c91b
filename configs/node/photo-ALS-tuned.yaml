# ALS on Photo: the best on validation of a search in spaces/als-classic, with batch norm and residuals.
metric_best: accuracy
dataset:
  format: PyG-Amazon
  name: Photo
  to_undirected: True
  split_mode: random
  split: [0.6, 0.2, 0.2]
model:
  type: gnn
gnn:
  layer_type: als
  layers_pre_mp: 1
  layers_mp: 2
  dim_inner: 32
  stage_type: skipsum
  batchnorm: True
  l2norm: False
  dropout: 0.2
  als:
    self_loops: True
    heads: 2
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
  max_epoch: 400
  base_lr: 0.003
