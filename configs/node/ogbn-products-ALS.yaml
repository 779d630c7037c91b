# The ALS authors' settings for ogbn-products. The batches, of about 78,000 nodes, are ours.
metric_best: accuracy
dataset:
  format: OGB
  name: ogbn-products
  split_mode: standard
model:
  type: als_multi
gnn:
  layer_type: als
  layers_mp: 2
  dim_inner: 192
  dropout: 0.3
  als:
    self_loops: True
    heads: 6
    alpha: 0.27
    skip_connections: 0
    asym: True
    attention: False
train:
  auto_resume: True
  patience: 100
  sampler: cluster
  train_parts: 500
  batch_size: 16
val:
  sampler: cluster
optim:
  optimizer: adam
  weight_decay: 0.0
  scheduler: none
  max_epoch: 1000
  base_lr: 0.001
