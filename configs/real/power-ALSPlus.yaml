# AC power flow on the IEEE 118-bus grid: ALS+, at 30,000 parameters.
metric_best: mae
dataset:
  format: PowerFlow
  name: case118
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
  loss_fun: l1
gnn:
  layer_type: alsplus
  layers_mp: 3
  dim_inner: 33
  head: inductive_node
  layers_post_mp: 2
  act: gelu
  head_l2norm: False
train:
  auto_resume: True
  batch_size: 8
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
