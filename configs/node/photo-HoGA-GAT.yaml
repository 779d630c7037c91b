# The HoGA authors' settings for Photo. With gnn.khop.max_hops 1 this is a GAT.
# They underfit: pass optim.weight_decay 0.0. See docs/results.md.
metric_best: accuracy
dataset:
  format: PyG-Amazon
  name: Photo
  to_undirected: True
  normalize_features: True
  split_mode: random
  split: [0.6, 0.2, 0.2]
model:
  type: hoga_gat
gnn:
  layer_type: hoga
  layers_mp: 2
  dim_inner: 128
  dropout: 0.0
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
  base_lr: 0.05
  weight_decay: 0.0005
  scheduler: exponential
  lr_decay: 0.95
  max_epoch: 100
