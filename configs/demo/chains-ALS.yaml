# One ALS layer carries each path's class from its first node to its last.
dataset:
  format: generated
  name: chains
model:
  type: als_single
gnn:
  dim_inner: 32
  layer_type: als
  als:
    alpha: 0.05
train:
  auto_resume: True
  enable_ckpt: False
optim:
  weight_decay: 0.0
  base_lr: 0.01
  scheduler: none
  max_epoch: 60
