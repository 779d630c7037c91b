# RNA degradation (OpenVaccine): ALS+, at 60,000 parameters.
metric_best: mcrmse
dataset:
  node_encoder: True
  edge_encoder: True
  task: graph
  task_type: regression
  node_encoder_name: LinearNode
  node_encoder_bn: False
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
  format: OpenVaccine
  name: OpenVaccine
  transductive: False
model:
  type: custom_gnn
  loss_fun: mse
gnn:
  layers_post_mp: 2
  act: gelu
  head: inductive_node
  head_l2norm: False
  layer_type: alsplus
  layers_mp: 8
  dim_inner: 28
train:
  auto_resume: True
  batch_size: 16
  eval_period: 30
  batches_per_epoch: 50
optim:
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  base_lr: 0.01
  weight_decay: 0.0
  num_warmup_epochs: 2
  max_epoch: 30
  beta2: 0.95
  fused: True
