# The ALS paper's run inside GPS on COCO-SP.
metric_best: f1
wandb:
  use: False
num_workers: 6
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
  layer_type: ALS+Transformer
  layers: 8
  n_heads: 4
  dim_hidden: 68
  dropout: 0.1
  attn_dropout: 0.5
  layer_norm: True
  batch_norm: False
gnn:
  dim_inner: 68
  head: inductive_node
  layers_post_mp: 1
  act: gelu
  dropout: 0.1
  als:
    heads: 4
    alpha: 0.0  # learned
    skip_connections: 2
    asym: True
    dot_attention: False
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
