# Eccentricity on the roads of Austin: ALS+ cut short, at 20,000 parameters.
metric_best: accuracy
dataset:
  node_encoder: True
  edge_encoder: True
  task: node
  task_type: classification
  node_encoder_name: LinearNode
  node_encoder_bn: False
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
  format: Roads
  name: Austin
model:
  type: custom_gnn
  loss_fun: cross_entropy
gnn:
  layers_post_mp: 2
  act: gelu
  head: node
  head_l2norm: False
  layer_type: alsplus
  layers_mp: 16
  dim_inner: 12
  alsplus:
    max_hops: 0
    min_alpha: 0.7
train:
  auto_resume: True
  eval_period: 10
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
