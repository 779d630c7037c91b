# peptides-func-GPS-HoGA for rampasek/GraphGPS, with a linear head in place of mlp_graph. Untuned.
metric_best: ap
wandb:
  use: False
dataset:
  format: OGB
  name: peptides-functional
  task: graph
  task_type: classification_multilabel
  transductive: False
  node_encoder: True
  node_encoder_name: Atom+LapPE
  node_encoder_bn: False
  edge_encoder: True
  edge_encoder_name: Bond
  edge_encoder_bn: False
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
  type: GPSModel
  loss_fun: cross_entropy
  graph_pooling: mean
gt:
  layer_type: HoGA+Transformer
  layers: 6
  n_heads: 4
  dim_hidden: 84
  dropout: 0.1
  attn_dropout: 0.5
  layer_norm: False
  batch_norm: True
gnn:
  dim_inner: 84
  head: graph
  layers_post_mp: 1
  act: gelu
  dropout: 0.1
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
  batch_size: 200
  eval_period: 1
  ckpt_period: 100
optim:
  optimizer: adamW
  base_lr: 0.001
  weight_decay: 0.0
  clip_grad_norm: True
  scheduler: cosine_with_warmup
  num_warmup_epochs: 5
  max_epoch: 250
