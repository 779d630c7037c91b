# RNA degradation (OpenVaccine): GatedGCN, at 60,000 parameters.
metric_best: mcrmse
dataset:
  format: OpenVaccine
  name: OpenVaccine
  task: graph
  task_type: regression
  transductive: False
  node_encoder: True
  node_encoder_name: LinearNode
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
model:
  type: custom_gnn
  loss_fun: mse
gnn:
  layer_type: gatedgcnconv
  layers_mp: 8
  residual: True
  dim_inner: 37
  head: inductive_node
  layers_post_mp: 2
  act: gelu
  head_l2norm: False
train:
  auto_resume: True
  batch_size: 16
  batches_per_epoch: 50
  eval_period: 30
optim:
  optimizer: adamW
  base_lr: 0.01
  beta2: 0.95
  fused: True
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 2
  max_epoch: 30
