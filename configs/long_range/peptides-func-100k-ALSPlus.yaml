# Peptides-func at 100,000 parameters: ALS+.
# All three models share the depth, dropout, encoding and batch size of GCN+.
metric_best: ap
dataset:
  task: graph
  transductive: False
  node_encoder: True
  format: OGB
  node_encoder_bn: False
  name: peptides-functional
  task_type: classification_multilabel
  node_encoder_name: Atom+RWSE
  edge_encoder: True
  edge_encoder_name: Bond
  edge_encoder_bn: False
posenc_RWSE:
  enable: True
  model: Linear
  dim_pe: 28
  raw_norm_type: BatchNorm
  kernel:
    times_func: range(1,33)
model:
  type: custom_gnn
  loss_fun: cross_entropy
  graph_pooling: mean
gnn:
  act: gelu
  layers_post_mp: 3
  layers_mp: 3
  head: mlp_graph
  dropout: 0.2
  layer_type: alsplus
  dim_inner: 58
train:
  auto_resume: True
  eval_period: 2
  batch_size: 16
optim:
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  num_warmup_epochs: 5
  max_epoch: 100
  base_lr: 0.001
  fused: True
