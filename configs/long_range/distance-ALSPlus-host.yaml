# Distance to a marked node with ALS+, in the keys that GraphGPS and its forks know. Untuned.
metric_best: mae
metric_agg: argmin
wandb:
  use: False
dataset:
  format: generated
  name: distance
  task: graph
  task_type: regression
  transductive: False
  node_encoder: True
  node_encoder_name: LinearNode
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
  mode: custom
  batch_size: 8
  eval_period: 1
optim:
  optimizer: adamW
  base_lr: 0.01
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 1
  max_epoch: 9
