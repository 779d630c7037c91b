# Distance to a marked node: ALS+, at 20,000 parameters.
# The depth and the rate won the search in docs/long-range.md.
metric_best: mae
dataset:
  task: graph
  transductive: False
  node_encoder: True
  format: generated
  node_encoder_bn: False
  name: distance
  task_type: regression
  node_encoder_name: LinearNode
model:
  type: custom_gnn
  loss_fun: l1
gnn:
  act: gelu
  layers_post_mp: 1
  head: inductive_node
  layer_type: alsplus
  layers_mp: 12
  dim_inner: 13
train:
  auto_resume: True
  eval_period: 40
  batch_size: 8
  batches_per_epoch: 40
optim:
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  num_warmup_epochs: 2
  max_epoch: 40
  base_lr: 0.01
  beta2: 0.95
  fused: True
