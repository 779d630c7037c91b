# RNA degradation (OpenVaccine): GPS with RWSE, at 60,000 parameters.
metric_best: mcrmse
dataset:
  format: OpenVaccine
  name: OpenVaccine
  task: graph
  task_type: regression
  transductive: False
  node_encoder: True
  node_encoder_name: LinearNode+RWSE
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
posenc_RWSE:
  enable: True
  model: Linear
  dim_pe: 4
  raw_norm_type: BatchNorm
  kernel:
    times_func: range(2,17)
model:
  type: GPSModel
  loss_fun: mse
gt:
  layer_type: CustomGatedGCN+Transformer
  layers: 8
  n_heads: 2
  dim_hidden: 22
gnn:
  dim_inner: 22
  head: inductive_node
  layers_post_mp: 2
  act: gelu
  head_l2norm: False
train:
  auto_resume: True
  batch_size: 16
  batches_per_epoch: 50
  eval_period: 30
optim:
  optimizer: adamW
  base_lr: 0.01
  beta2: 0.95
  fused: True
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 2
  max_epoch: 30
