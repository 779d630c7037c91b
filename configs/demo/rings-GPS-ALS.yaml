# GPS with ALS and LapPE tells one ring from two. With dataset.node_encoder_name LinearNode it
# lacks LapPE, and can only guess.
metric_best: accuracy
dataset:
  format: generated
  name: rings
  task: graph
  split_mode: random
  node_encoder: True
  node_encoder_name: LinearNode+LapPE
  node_encoder_bn: False
posenc_LapPE:
  enable: True
  model: DeepSet
  dim_pe: 16
  layers: 2
  eigen:
    laplacian_norm: none
    max_freqs: 2
model:
  type: GPSModel
  graph_pooling: mean
gt:
  layer_type: ALS+Transformer
  layers: 2
  n_heads: 4
  dim_hidden: 32
  batch_norm: False
gnn:
  dim_inner: 32
  head: mlp_graph
train:
  auto_resume: True
  batch_size: 20
optim:
  weight_decay: 0.0
  optimizer: adamW
  base_lr: 0.003
  scheduler: cosine_with_warmup
  num_warmup_epochs: 2
  max_epoch: 15
