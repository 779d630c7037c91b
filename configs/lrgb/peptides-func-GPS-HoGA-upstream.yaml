# peptides-func-GPS-HoGA for rampasek/GraphGPS, with a linear head in place of mlp_graph. Untuned.
metric_best: ap
wandb:
  use: False
dataset:
  task: graph
  transductive: False
  node_encoder: True
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_bn: False
  format: OGB
  name: peptides-functional
  task_type: classification_multilabel
  edge_encoder_name: Bond
  node_encoder_name: Atom+LapPE
posenc_LapPE:
  enable: True
  model: DeepSet
  dim_pe: 16
  layers: 2
  raw_norm_type: none
  eigen:
    laplacian_norm: none
    eigvec_norm: L2
    max_freqs: 10
model:
  loss_fun: cross_entropy
  graph_pooling: mean
  type: GPSModel
gt:
  layer_type: HoGA+Transformer
  n_heads: 4
  dropout: 0.1
  attn_dropout: 0.5
  layers: 6
  layer_norm: False
  batch_norm: True
  dim_hidden: 84
gnn:
  act: gelu
  head: graph
  dropout: 0.1
  dim_inner: 84
  layers_post_mp: 1
  hoga:
    heads: 1
    attention: gat
  khop:
    max_hops: 3
    num_samples: 1
    method: heuristic
train:
  auto_resume: True
  mode: custom
  eval_period: 1
  ckpt_period: 100
  batch_size: 200
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  scheduler: cosine_with_warmup
  clip_grad_norm: True
  num_warmup_epochs: 5
  max_epoch: 250
