# LRIM-16-hard: GINE, at 20,000 parameters.
# The depth and the rate won the search in docs/long-range.md.
metric_best: mse
round: 10
dataset:
  task: graph
  transductive: False
  node_encoder: True
  format: generated
  node_encoder_bn: False
  name: lrim-16-hard
  task_type: regression
  node_encoder_name: LinearNode
  edge_encoder: True
  edge_encoder_name: DummyEdge
  edge_encoder_bn: False
model:
  type: custom_gnn
  loss_fun: mse
gnn:
  act: gelu
  layers_post_mp: 1
  head: inductive_node
  layer_type: gineconv
  layers_mp: 12
  residual: True
  dim_inner: 28
train:
  auto_resume: True
  eval_period: 40
  batch_size: 8
  batches_per_epoch: 25
optim:
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  num_warmup_epochs: 2
  max_epoch: 40
  base_lr: 0.003
  beta2: 0.95
  fused: True
