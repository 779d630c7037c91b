# Eccentricity on the roads of Austin: GPS with RWSE, at 20,000 parameters.
metric_best: accuracy
dataset:
  node_encoder: True
  edge_encoder: True
  task: node
  task_type: classification
  node_encoder_name: LinearNode+RWSE
  node_encoder_bn: False
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
  format: Roads
  name: Austin
posenc_RWSE:
  enable: True
  model: Linear
  dim_pe: 4
  raw_norm_type: BatchNorm
  kernel:
    times_func: range(2,17)
model:
  type: GPSModel
  loss_fun: cross_entropy
gt:
  layer_type: CustomGatedGCN+Transformer
  layers: 3
  n_heads: 1
  dim_hidden: 21
gnn:
  layers_post_mp: 2
  act: gelu
  head: node
  head_l2norm: False
  dim_inner: 21
train:
  auto_resume: True
  eval_period: 10
  sampler: cluster
  train_parts: 8
  batch_size: 1
val:
  sampler: cluster
optim:
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  base_lr: 0.01
  weight_decay: 0.0
  num_warmup_epochs: 10
  max_epoch: 200
  beta2: 0.95
  fused: True
