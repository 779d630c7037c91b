# HoGA inside GPS on PascalVOC-SP, untuned: the GPS settings of toenshoff/LRGB, sized to the budget.
metric_best: f1
wandb:
  use: False
dataset:
  task: graph
  transductive: False
  node_encoder: True
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_bn: False
  format: PyG-VOCSuperpixels
  name: edge_wt_region_boundary
  slic_compactness: 30
  task_type: classification
  edge_encoder_name: VOCEdge
  node_encoder_name: VOCNode+LapPE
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
  loss_fun: weighted_cross_entropy
  type: GPSModel
gt:
  layer_type: HoGA+Transformer
  n_heads: 4
  dropout: 0.1
  attn_dropout: 0.5
  layers: 8
  layer_norm: False
  batch_norm: True
  dim_hidden: 72
gnn:
  act: gelu
  head: inductive_node
  layers_post_mp: 2
  dropout: 0.1
  dim_inner: 72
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
  batch_size: 50
  eval_smoothing_metrics: True
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
  clip_grad_norm: True
