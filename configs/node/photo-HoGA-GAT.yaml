# HoGA-GAT on Photo. With gnn.khop.max_hops 1 this is a GAT.
# The authors' settings underfit. These were chosen on Computers' validation nodes.
metric_best: accuracy
dataset:
  to_undirected: True
  format: PyG-Amazon
  name: Photo
  split_mode: random
  split: [0.6, 0.2, 0.2]
  center_features: True  # they normalise instead
model:
  type: hoga_gat
gnn:
  layer_type: hoga
  layers_mp: 2
  dim_inner: 32  # theirs: 128
  dropout: 0.0
  khop:
    max_hops: 3
    num_samples: 2  # theirs: 8
  hoga:
    heads: 2  # theirs: 8
    head_reduce: mean  # theirs: sum
    attn_dropout: 0.3  # theirs: 0.6
train:
  auto_resume: True
  eval_period: 5
optim:
  optimizer: adam
  max_epoch: 100
  base_lr: 0.003  # theirs: 0.05
  weight_decay: 0.0005
  scheduler: none  # theirs: times 0.95 an epoch
