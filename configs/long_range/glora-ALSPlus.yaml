# GLoRa: ALS+, at 20,000 parameters.
# The depth and the rate won the search in docs/long-range.md.
metric_best: accuracy
dataset:
  format: generated
  name: glora-12  # or any d from 3 to 15
  task: graph
  task_type: classification
  transductive: False
  node_encoder: True
  node_encoder_name: ScaledNode
  node_encoder_bn: False
model:
  type: custom_gnn
  loss_fun: cross_entropy
  graph_pooling: last_node
gnn:
  layer_type: alsplus
  layers_mp: 3
  dim_inner: 27
  head: mlp_graph
  layers_post_mp: 1
  act: gelu
train:
  auto_resume: True
  batch_size: 32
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
