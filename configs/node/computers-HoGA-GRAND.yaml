# HoGA-GRAND on Computers. With gnn.khop.max_hops 1 this is GRAND.
# The paper gives no settings. These are Cora's, but for two that were chosen on validation.
metric_best: accuracy
dataset:
  to_undirected: True
  format: PyG-Amazon
  name: Computers
  split_mode: random
  split: [0.6, 0.2, 0.2]
  normalize_features: False  # Cora's: True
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
  base_lr: 0.005  # Cora's: 0.02
