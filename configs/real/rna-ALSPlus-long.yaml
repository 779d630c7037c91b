# RNA degradation (OpenVaccine): ALS+, wider and trained longer. It needs the extra `soap`.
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
  dim_inner: 48
  dropout: 0.15
train:
  auto_resume: True
  batch_size: 16
  eval_period: 10
  batches_per_epoch: 50
optim:
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: soap
  base_lr: 0.005
  weight_decay: 0.05
  num_warmup_epochs: 0
  max_epoch: 90
