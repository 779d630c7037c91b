# Distance to a marked node: ALS+, at 20,000 parameters.
# The depth and the rate won the search in docs/long-range.md.
metric_best: mae
dataset:
  format: generated
  name: distance
  task: graph
  task_type: regression
  transductive: False
  node_encoder: True
  node_encoder_name: LinearNode
  node_encoder_bn: False
model:
  type: custom_gnn
  loss_fun: l1
gnn:
  layer_type: alsplus
  layers_mp: 3
  dim_inner: 27
  head: inductive_node
  layers_post_mp: 1
  act: gelu
train:
  auto_resume: True
  batch_size: 8
  batches_per_epoch: 40
  eval_period: 40
optim:
  optimizer: adamW
  base_lr: 0.003
  beta2: 0.95
  fused: True
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 2
  max_epoch: 40
