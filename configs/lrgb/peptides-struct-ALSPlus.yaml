# ALS+ on Peptides-struct, untuned: peptides-struct-ALS with the layer swapped, and sized to the budget.
metric_best: mae
metric_agg: argmin
wandb:
  use: False
dataset:
  format: OGB
  name: peptides-structural
  task: graph
  task_type: regression
  transductive: False
  node_encoder: True
  node_encoder_name: Atom+LapPE
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_name: Bond
  edge_encoder_bn: False
posenc_LapPE:
  enable: True
  model: DeepSet
  dim_pe: 16
  layers: 2
  raw_norm_type: none
  eigen:
    laplacian_norm: none
    eigvec_norm: L2
    max_freqs: 10
model:
  type: custom_gnn
  loss_fun: l1
  graph_pooling: mean
gnn:
  layer_type: alsplus
  layers_mp: 8
  dim_inner: 84
  head: mlp_graph
  layers_post_mp: 3
  act: gelu
  dropout: 0.1
train:
  auto_resume: True
  mode: custom
  batch_size: 200
  eval_period: 1
  ckpt_period: 100
  eval_smoothing_metrics: True
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 250
