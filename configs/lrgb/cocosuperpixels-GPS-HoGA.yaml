# HoGA inside GPS on COCO-SP, untuned: the GPS settings of toenshoff/LRGB, sized to the budget.
# Unlike them, it uses LapPE.
metric_best: f1
wandb:
  use: False
dataset:
  format: PyG-COCOSuperpixels
  name: edge_wt_region_boundary
  slic_compactness: 30
  task: graph
  task_type: classification
  transductive: False
  node_encoder: True
  node_encoder_name: COCONode+LapPE
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_name: COCOEdge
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
  loss_fun: weighted_cross_entropy
gt:
  layer_type: HoGA+Transformer
  layers: 8
  n_heads: 4
  dim_hidden: 72
  dropout: 0.1
  attn_dropout: 0.5
  layer_norm: True
  batch_norm: False
gnn:
  dim_inner: 72
  head: inductive_node
  layers_post_mp: 1
  act: gelu
  dropout: 0.1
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
  batch_size: 50
  eval_period: 1
  ckpt_period: 100
  eval_smoothing_metrics: True
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
