# The ALS paper's run inside GPS on COCO-SP.
metric_best: f1
num_workers: 6
wandb:
  use: False
dataset:
  task: graph
  transductive: False
  node_encoder: True
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_bn: False
  format: PyG-COCOSuperpixels
  name: edge_wt_region_boundary
  slic_compactness: 30
  task_type: classification
  edge_encoder_name: COCOEdge
  node_encoder_name: COCONode+LapPE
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
  layer_type: ALS+Transformer
  n_heads: 4
  dropout: 0.1
  attn_dropout: 0.5
  layers: 8
  layer_norm: True
  batch_norm: False
  dim_hidden: 68
gnn:
  act: gelu
  head: inductive_node
  layers_post_mp: 1
  dropout: 0.1
  dim_inner: 68
  als:
    heads: 4
    alpha: 0.0  # learned
    skip_connections: 2
    asym: True
    dot_attention: False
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
