# HoGA on Peptides-func, untuned: the GatedGCN settings of toenshoff/LRGB, sized to the budget.
metric_best: ap
wandb:
  use: False
dataset:
  task: graph
  transductive: False
  node_encoder: True
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_bn: False
  format: OGB
  name: peptides-functional
  task_type: classification_multilabel
  edge_encoder_name: Bond
  node_encoder_name: Atom+RWSE
posenc_RWSE:
  enable: True
  model: Linear
  dim_pe: 28
  raw_norm_type: BatchNorm
  kernel:
    times_func: range(1,21)
model:
  loss_fun: cross_entropy
  graph_pooling: mean
  type: custom_gnn
gnn:
  act: gelu
  head: mlp_graph
  dropout: 0.1
  layer_type: hoga
  residual: True
  layers_mp: 10
  layers_post_mp: 3
  dim_inner: 120
  hoga:
    heads: 1
    attention: gat
  khop:
    max_hops: 3
    num_samples: 1
    method: heuristic
train:
  auto_resume: True
  mode: custom
  eval_period: 1
  ckpt_period: 100
  batch_size: 200
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  clip_grad_norm: True
  num_warmup_epochs: 5
  max_epoch: 250
