# Eccentricity on the roads of Austin with ALS+, in the keys that GraphGPS and its forks know.
metric_best: accuracy
metric_agg: argmax
wandb:
  use: False
dataset:
  node_encoder: True
  edge_encoder: True
  node_encoder_name: LinearNode
  edge_encoder_name: BenchmarkEdge
  format: Roads
  name: Austin
  task: node
  task_type: classification
model:
  type: custom_gnn
  loss_fun: cross_entropy
gnn:
  layers_post_mp: 2
  act: gelu
  layer_type: alsplus
  layers_mp: 3
  head: node
  dim_inner: 26
train:
  auto_resume: True
  eval_period: 1
  mode: custom
optim:
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  base_lr: 0.01
  weight_decay: 0.0
  num_warmup_epochs: 10
  max_epoch: 200
