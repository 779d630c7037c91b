# LRIM-16-hard: ALS+ trained for longer, with no positional encoding. It needs the extra `soap`.
metric_best: mse
round: 10
dataset:
  format: generated
  name: lrim-16-hard
  task: graph
  task_type: regression
  transductive: False
  node_encoder: True
  node_encoder_name: LinearNode
  node_encoder_bn: False
model:
  type: custom_gnn
  loss_fun: mse
gnn:
  layer_type: alsplus
  layers_mp: 2
  dim_inner: 27
  head: inductive_node
  layers_post_mp: 1
  act: gelu
train:
  auto_resume: True
  batch_size: 4
  batches_per_epoch: 250
  eval_period: 40
optim:
  optimizer: soap
  base_lr: 0.01
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 0
  max_epoch: 40
