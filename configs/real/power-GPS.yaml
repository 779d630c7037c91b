# AC power flow on the IEEE 118-bus grid: GPS with RWSE, at 30,000 parameters.
metric_best: mae
dataset:
  node_encoder: True
  edge_encoder: True
  task: graph
  task_type: regression
  node_encoder_name: LinearNode+RWSE
  node_encoder_bn: False
  edge_encoder_name: LinearEdge
  edge_encoder_bn: False
  format: PowerFlow
  name: case118
  transductive: False
posenc_RWSE:
  enable: True
  model: Linear
  dim_pe: 4
  raw_norm_type: BatchNorm
  kernel:
    times_func: range(2,17)
model:
  type: GPSModel
  loss_fun: l1
gt:
  layer_type: CustomGatedGCN+Transformer
  layers: 10
  n_heads: 2
  dim_hidden: 14
gnn:
  layers_post_mp: 2
  act: gelu
  head: inductive_node
  head_l2norm: False
  dim_inner: 14
train:
  auto_resume: True
  batch_size: 8
  eval_period: 30
  batches_per_epoch: 50
optim:
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  base_lr: 0.01
  weight_decay: 0.0
  num_warmup_epochs: 2
  max_epoch: 30
  beta2: 0.95
  fused: True
