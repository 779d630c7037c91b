# vocsuperpixels-ALS for rampasek/GraphGPS. That host does not standardise the features, so there
# this is an untuned run, and not the paper's.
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
  node_encoder_name: VOCNode
model:
  loss_fun: weighted_cross_entropy
  type: custom_gnn
gnn:
  act: gelu
  head: inductive_node
  layers_post_mp: 2
  layer_type: als
  residual: True
  layers_mp: 10
  dropout: 0.2
  dim_inner: 95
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
  batch_size: 50
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  num_warmup_epochs: 10
  max_epoch: 200
