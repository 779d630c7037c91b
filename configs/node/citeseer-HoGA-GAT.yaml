# HoGA-GAT on CiteSeer. With gnn.khop.max_hops 1 this is a GAT.
# The authors' settings, but for the four marked ones, which were chosen on validation.
metric_best: accuracy
dataset:
  to_undirected: True
  format: PyG-Planetoid
  name: CiteSeer
  normalize_features: True
  split_mode: standard
model:
  type: hoga_gat
gnn:
  layer_type: hoga
  layers_mp: 2
  dim_inner: 64
  dropout: 0.6  # theirs: 0.0
  khop:
    max_hops: 3
    num_samples: 8
  hoga:
    heads: 8
    head_reduce: sum
    attn_dropout: 0.6
train:
  auto_resume: True
optim:
  optimizer: adam
  max_epoch: 100
  base_lr: 0.01  # theirs: 0.05
  weight_decay: 0.002  # theirs: 0.0005
  scheduler: exponential
  lr_decay: 0.99  # theirs: 0.95
