# HoGA-GAT on Cora. With gnn.khop.max_hops 1 this is a GAT.
# The authors' settings, but for the four marked ones, which were chosen on validation.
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
  dim_inner: 64
  dropout: 0.6  # theirs: 0.0
  hoga:
    heads: 8
    head_reduce: sum
    attn_dropout: 0.6
  khop:
    max_hops: 3
    num_samples: 8
train:
  auto_resume: True
optim:
  optimizer: adam
  base_lr: 0.01  # theirs: 0.05
  weight_decay: 0.002  # theirs: 0.0005
  scheduler: exponential
  lr_decay: 0.99  # theirs: 0.95
  max_epoch: 100
