# RNA degradation (OpenVaccine): ALS+, wider and trained longer. It needs the extra `soap`.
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
  layer_type: alsplus
  layers_mp: 8
  dim_inner: 48
  head: inductive_node
  layers_post_mp: 2
  act: gelu
  head_l2norm: False
  dropout: 0.15
train:
  auto_resume: True
  batch_size: 16
  batches_per_epoch: 50
  eval_period: 10
optim:
  optimizer: soap
  base_lr: 0.005
  weight_decay: 0.05
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 0
  max_epoch: 90
