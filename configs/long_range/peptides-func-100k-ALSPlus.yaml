# Peptides-func at 100,000 parameters: ALS+.
# All three models share the depth, dropout, encoding and batch size of GCN+.
metric_best: ap
dataset:
  format: OGB
  name: peptides-functional
  task: graph
  task_type: classification_multilabel
  transductive: False
  node_encoder: True
  node_encoder_name: Atom+RWSE
  node_encoder_bn: False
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
  layer_type: alsplus
  layers_mp: 3
  dim_inner: 58
  head: mlp_graph
  layers_post_mp: 3
  act: gelu
  dropout: 0.2
train:
  auto_resume: True
  batch_size: 16
  eval_period: 2
optim:
  optimizer: adamW
  base_lr: 0.001
  fused: True
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 100
