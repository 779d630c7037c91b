# GLoRa: GPS with LapPE, at 20,000 parameters.
# The depth and the rate won the search in docs/long-range.md.
metric_best: accuracy
dataset:
  task: graph
  transductive: False
  node_encoder: True
  format: generated
  node_encoder_bn: False
  name: glora-12  # or any d from 3 to 15
  task_type: classification
  node_encoder_name: ScaledNode+LapPE
  edge_encoder: True
  edge_encoder_name: DummyEdge
  edge_encoder_bn: False
posenc_LapPE:
  enable: True
  model: DeepSet
  dim_pe: 4
  layers: 2
  eigen:
    laplacian_norm: none
    max_freqs: 8
model:
  type: GPSModel
  loss_fun: cross_entropy
  graph_pooling: last_node
gt:
  layer_type: CustomGatedGCN+Transformer
  layers: 12
  n_heads: 2
  dim_hidden: 10
gnn:
  act: gelu
  layers_post_mp: 1
  head: mlp_graph
  dim_inner: 10
train:
  auto_resume: True
  eval_period: 40
  batch_size: 32
  batches_per_epoch: 40
optim:
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  optimizer: adamW
  num_warmup_epochs: 2
  max_epoch: 40
  beta2: 0.95
  fused: True
  base_lr: 0.003
