# Eccentricity on the roads of Austin: GatedGCN, at 20,000 parameters.
metric_best: accuracy
dataset:
  format: Roads
  name: Austin
  task: node
  task_type: classification
  node_encoder: True
  node_encoder_name: LinearNode
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
model:
  type: custom_gnn
  loss_fun: cross_entropy
gnn:
  layer_type: gatedgcnconv
  layers_mp: 16
  residual: True
  dim_inner: 15
  head: node
  layers_post_mp: 2
  act: gelu
  head_l2norm: False
train:
  auto_resume: True
  eval_period: 10
optim:
  optimizer: adamW
  base_lr: 0.01
  beta2: 0.95
  fused: True
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
