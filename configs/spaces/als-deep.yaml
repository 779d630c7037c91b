# Deep residual ALS networks, for a heterophilous graph such as that of node/minesweeper-ALS.
network:
  one_of:
    layer_norm: {model.type: als_multi}
    batch_norm:
      model.type: gnn
      gnn: {layers_pre_mp: 1, stage_type: skipsum, batchnorm: True, l2norm: False}
gnn.layers_mp: [8, 10, 12]
gnn.dim_inner: [32, 64]
gnn.dropout: [0.1, 0.2, 0.3]
gnn.als.heads: [1, 4]
gnn.als.alpha: [0.0, 0.5, 0.8]  # The first is learned.
gnn.als.skip_connections: [1, 2]
gnn.als.attention: [True, False]
gnn.als.self_loops: [True, False]
optim.base_lr: [0.003, 0.01]
optim.scheduler: cosine_with_warmup
optim.num_warmup_epochs: 20
optim.max_epoch: 600
train.patience: 0
