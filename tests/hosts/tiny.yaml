# Valid for the stand-in, rampasek/GraphGPS and toenshoff/LRGB.
metric_best: f1
wandb:
  use: False
num_threads: 1
dataset:
  format: PyG-VOCSuperpixels
  name: edge_wt_region_boundary
  slic_compactness: 30
  task: graph
  transductive: False
  node_encoder: True
  node_encoder_name: VOCNode
  edge_encoder: True
  edge_encoder_name: VOCEdge
  edge_encoder_bn: False
model:
  type: custom_gnn
gnn:
  layer_type: gineconv
  head: inductive_node
  layers_post_mp: 1
  dim_inner: 16
  residual: True
gt:
  layer_type: GINE+Transformer
  layers: 2
  n_heads: 2
  dim_hidden: 16
train:
  batch_size: 4
  eval_period: 1
optim:
  base_lr: 0.01
  max_epoch: 5
