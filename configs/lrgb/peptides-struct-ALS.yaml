# ALS on Peptides-struct, untuned: the GatedGCN settings of toenshoff/LRGB, sized to the budget.
metric_best: mae
metric_agg: argmin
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
  name: peptides-structural
  task_type: regression
  node_encoder_name: Atom+LapPE
  edge_encoder_name: Bond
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
  loss_fun: l1
  graph_pooling: mean
  type: custom_gnn
gnn:
  act: gelu
  head: mlp_graph
  dropout: 0.1
  layer_type: als
  residual: True
  layers_mp: 8
  layers_post_mp: 3
  dim_inner: 105
  als:
    heads: 5
    alpha: 0.0  # learned
    skip_connections: 2
    asym: True
    dot_attention: False
train:
  auto_resume: True
  mode: custom
  eval_period: 1
  ckpt_period: 100
  batch_size: 200
  eval_smoothing_metrics: True
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  clip_grad_norm: True
  num_warmup_epochs: 5
  max_epoch: 250
