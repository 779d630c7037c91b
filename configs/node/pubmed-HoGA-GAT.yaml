# The HoGA authors' settings for PubMed. With gnn.khop.max_hops 1 this is a GAT.
metric_best: accuracy
dataset:
  to_undirected: True
  format: PyG-Planetoid
  name: PubMed
  normalize_features: True
  split_mode: standard
model:
  type: hoga_gat
gnn:
  layer_type: hoga
  layers_mp: 2
  dim_inner: 64
  dropout: 0.0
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
  base_lr: 0.05
  weight_decay: 0.0005
  scheduler: exponential
  lr_decay: 0.95
