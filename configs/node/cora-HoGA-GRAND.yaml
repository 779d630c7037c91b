# HoGA-GRAND on Cora. With gnn.khop.max_hops 1 this is GRAND.
# The paper gives no settings; gnn.grand.time was chosen on validation.
metric_best: accuracy
dataset:
  to_undirected: True
  format: PyG-Planetoid
  name: Cora
  normalize_features: True
  split_mode: standard
model:
  type: hoga_grand
gnn:
  layer_type: hoga
  dim_inner: 64
  dropout: 0.5
  hoga:
    heads: 4
    attention: dot
  khop:
    max_hops: 3
    num_samples: 4
  grand:
    input_dropout: 0.5
    method: rk4
    step_size: 1.0
    time: 2.0
train:
  auto_resume: True
optim:
  optimizer: adam
  weight_decay: 0.0005
  scheduler: none
  max_epoch: 150
  base_lr: 0.02
