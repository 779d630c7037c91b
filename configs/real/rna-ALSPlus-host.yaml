# RNA degradation (OpenVaccine) with ALS+, in the keys that GraphGPS and its forks know.
metric_best: rmse
metric_agg: argmin
wandb:
  use: False
dataset:
  node_encoder: True
  edge_encoder: True
  node_encoder_name: LinearNode
  edge_encoder_name: BenchmarkEdge
  format: OpenVaccine
  name: OpenVaccine
  transductive: False
  task: graph
  task_type: regression
model:
  type: custom_gnn
  loss_fun: mse
gnn:
  layers_post_mp: 2
  act: gelu
  layer_type: alsplus
  layers_mp: 3
  dim_inner: 47
  head: labelled_node
train:
  auto_resume: True
  eval_period: 1
  mode: custom
  batch_size: 16
optim:
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  base_lr: 0.01
  weight_decay: 0.0
  num_warmup_epochs: 1
  max_epoch: 13
