# HoGA-GAT on Cora: the best on validation of a search in spaces/hoga-citation.
metric_best: accuracy
dataset:
  format: PyG-Planetoid
  name: Cora
  to_undirected: True
  normalize_features: True
  split_mode: standard
model:
  type: hoga_gat
gnn:
  layer_type: hoga
  layers_mp: 2
  dim_inner: 16
  dropout: 0.5
  hoga:
    heads: 2
    head_reduce: sum
    attention: dot
    attn_dropout: 0.6
    beta: [1, 0.5, 0.33]
  khop:
    max_hops: 3
    num_samples: 1
train:
  auto_resume: True
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0002274
  scheduler: none
  max_epoch: 250
