# Deep residual ALS networks, for a heterophilous graph such as that of node/minesweeper-ALS.
network:
  one_of:
    layer_norm: {model.type: als_multi}
    batch_norm:
      model.type: gnn
      gnn: {layers_pre_mp: 1, stage_type: skipsum, batchnorm: True, l2norm: False}
gnn.layers_mp: [10, 14]
gnn.dim_inner: 32
gnn.dropout: [0.05, 0.1, 0.2]
gnn.als.alpha: [0.6, 0.8]
gnn.als.skip_connections: [1, 2]
gnn.als.attention: False
gnn.als.self_loops: [True, False]
optim.base_lr: [0.01, 0.02]
optim.scheduler: cosine_with_warmup
optim.num_warmup_epochs: 20
optim.max_epoch: 400
train.patience: 0
