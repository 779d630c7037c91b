# ALS+ on COCO-SP, untuned: cocosuperpixels-ALS with the layer swapped, and sized to the budget.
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
  format: PyG-COCOSuperpixels
  name: edge_wt_region_boundary
  slic_compactness: 30
  task_type: classification
  edge_encoder_name: COCOEdge
  node_encoder_name: COCONode
model:
  loss_fun: weighted_cross_entropy
  type: custom_gnn
gnn:
  act: gelu
  head: inductive_node
  layers_post_mp: 1
  dropout: 0.1
  layer_type: alsplus
  layers_mp: 6
  dim_inner: 99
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
