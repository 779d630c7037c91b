# GraphGym's own two-layer GAT, which sees two hops.
dataset:
  format: generated
  name: chains
model:
  type: gnn
gnn:
  dim_inner: 32
  layer_type: gatconv
  layers_mp: 2
train:
  auto_resume: True
  enable_ckpt: False
optim:
  weight_decay: 0.0
  base_lr: 0.01
  scheduler: none
  max_epoch: 60
