# HoGA inside GPS on PCQM-Contact, untuned: the GPS settings of toenshoff/LRGB, sized to the budget.
# Unlike them, it uses LapPE.
metric_best: mrr
wandb:
  use: False
dataset:
  format: OGB
  name: PCQM4Mv2Contact-shuffle
  task: graph
  task_type: classification
  resample_negative: True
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
  type: GPSModel
  loss_fun: cross_entropy
  graph_pooling: mean
gt:
  layer_type: HoGA+Transformer
  layers: 6
  n_heads: 4
  dim_hidden: 84
  dropout: 0.0
  attn_dropout: 0.5
  layer_norm: True
  batch_norm: False
gnn:
  dim_inner: 84
  head: inductive_edge
  layers_post_mp: 1
  act: gelu
  dropout: 0.0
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
  batch_size: 500
  eval_period: 1
  ckpt_period: 100
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 150
