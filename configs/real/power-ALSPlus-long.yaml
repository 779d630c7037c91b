# AC power flow on the IEEE 118-bus grid: ALS+ trained for longer. It needs the extra `soap`.
metric_best: mae
dataset:
  node_encoder: True
  edge_encoder: True
  task: graph
  task_type: regression
  node_encoder_name: LinearNode
  node_encoder_bn: False
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
  format: PowerFlow
  name: case118
  transductive: False
model:
  type: custom_gnn
  loss_fun: l1
gnn:
  layers_post_mp: 2
  act: gelu
  head: inductive_node
  head_l2norm: False
  layer_type: alsplus
  layers_mp: 3
  dim_inner: 33
train:
  auto_resume: True
  batch_size: 8
  eval_period: 30
  batches_per_epoch: 100
optim:
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: soap
  base_lr: 0.01
  weight_decay: 0.0
  num_warmup_epochs: 0
  max_epoch: 30
