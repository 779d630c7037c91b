# HoGA on PCQM-Contact, untuned: the GatedGCN settings of toenshoff/LRGB, sized to the budget.
metric_best: mrr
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
  name: PCQM4Mv2Contact-shuffle
  task_type: classification
  resample_negative: True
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
  loss_fun: cross_entropy
  type: custom_gnn
  edge_decoding: dot
gnn:
  act: gelu
  head: inductive_edge
  layers_post_mp: 1
  layer_type: hoga
  residual: True
  layers_mp: 8
  batchnorm: False
  dropout: 0.1
  dim_inner: 135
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
  batch_size: 500
  eval_smoothing_metrics: True
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  clip_grad_norm: True
  num_warmup_epochs: 5
  max_epoch: 150
