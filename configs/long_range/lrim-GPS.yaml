# LRIM-16-hard: GPS with LapPE, at 20,000 parameters.
# The depth and the rate won the search in docs/long-range.md.
metric_best: mse
round: 10
dataset:
  task: graph
  transductive: False
  node_encoder: True
  format: generated
  node_encoder_bn: False
  name: lrim-16-hard
  task_type: regression
  node_encoder_name: LinearNode+LapPE
  edge_encoder: True
  edge_encoder_name: DummyEdge
  edge_encoder_bn: False
posenc_LapPE:
  enable: True
  model: DeepSet
  dim_pe: 4
  layers: 2
  eigen:
    laplacian_norm: none
    max_freqs: 8
model:
  type: GPSModel
  loss_fun: mse
gt:
  layer_type: CustomGatedGCN+Transformer
  layers: 12
  n_heads: 2
  dim_hidden: 10
gnn:
  act: gelu
  layers_post_mp: 1
  head: inductive_node
  dim_inner: 10
train:
  auto_resume: True
  eval_period: 40
  batch_size: 8
  batches_per_epoch: 25
optim:
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  num_warmup_epochs: 2
  max_epoch: 40
  base_lr: 0.01
  beta2: 0.95
  fused: True
