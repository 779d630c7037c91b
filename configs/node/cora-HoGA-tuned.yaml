# HoGA-GAT on Cora: the best on validation, with one head and much dropout.
metric_best: accuracy
dataset:
  format: PyG-Planetoid
  to_undirected: True
  normalize_features: True
  split_mode: standard
  name: Cora
model:
  type: hoga_gat
gnn:
  layer_type: hoga
  layers_mp: 2
  dim_inner: 64
  dropout: 0.8
  hoga:
    heads: 1
    head_reduce: sum
    attention: dot
    attn_dropout: 0.3
    beta: [1, 0.25, 0.1]
  khop:
    max_hops: 3
    num_samples: 1
train:
  auto_resume: True
optim:
  optimizer: adam
  base_lr: 0.01
  weight_decay: 0.0015
  scheduler: none
  max_epoch: 300
