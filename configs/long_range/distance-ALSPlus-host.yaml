# Distance to a marked node with ALS+, in the keys that GraphGPS and its forks know. Untuned.
metric_best: mae
metric_agg: argmin
wandb:
  use: False
dataset:
  task: graph
  transductive: False
  node_encoder: True
  name: distance
  task_type: regression
  node_encoder_name: LinearNode
  format: generated
model:
  loss_fun: l1
  type: custom_gnn
gnn:
  act: gelu
  head: inductive_node
  layer_type: alsplus
  layers_mp: 3
  dim_inner: 27
  layers_post_mp: 1
train:
  auto_resume: True
  batch_size: 8
  mode: custom
  eval_period: 1
optim:
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  base_lr: 0.01
  optimizer: adamW
  num_warmup_epochs: 1
  max_epoch: 9
