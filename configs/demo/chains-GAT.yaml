# GraphGym's own two-layer GAT, which sees two hops.
dataset:
  format: generated
  name: chains
model:
  type: gnn
gnn:
  layer_type: gatconv
  layers_mp: 2
  dim_inner: 32
train:
  auto_resume: True
  enable_ckpt: False
optim:
  base_lr: 0.01
  weight_decay: 0.0
  scheduler: none
  max_epoch: 60
