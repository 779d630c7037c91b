# LRIM-16-hard: ALS+ trained for longer, with no positional encoding. It needs the extra `soap`.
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
model:
  type: custom_gnn
  loss_fun: mse
gnn:
  act: gelu
  layers_post_mp: 1
  head: inductive_node
  layer_type: alsplus
  layers_mp: 2
  dim_inner: 27
train:
  auto_resume: True
  eval_period: 40
  batch_size: 4
  batches_per_epoch: 250
optim:
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: soap
  num_warmup_epochs: 0
  max_epoch: 40
  base_lr: 0.01
