# The ALS paper's run on COCO-SP.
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
  node_encoder_name: COCONode
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_name: COCOEdge
  edge_encoder_bn: False
model:
  type: custom_gnn
  loss_fun: weighted_cross_entropy
gnn:
  layer_type: als
  layers_mp: 6
  dim_inner: 120
  residual: True
  head: inductive_node
  layers_post_mp: 1
  act: gelu
  dropout: 0.1
  als:
    heads: 6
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
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
