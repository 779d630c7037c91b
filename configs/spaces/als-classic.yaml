# ALS with what helps classic GNNs: depth, residuals, norms, dropout and weight decay.
network:
  one_of:
    single: {model.type: als_single, gnn.layers_pre_mp: [1, 2, 3]}
    layer_norm: {model.type: als_multi, gnn.layers_mp: [2, 3, 4]}
    batch_norm:
      model.type: gnn
      gnn: {layers_pre_mp: 1, layers_mp: [2, 3, 4], stage_type: skipsum, batchnorm: True, l2norm: False}
gnn.dim_inner: [32, 64]
gnn.dropout: {low: 0.1, high: 0.7, step: 0.1}
gnn.als.heads: [1, 2]
gnn.als.alpha: [0.0, 0.07, 0.2, 0.5]  # The first is learned.
gnn.als.skip_connections: [1, 2, 4, 6]
gnn.als.attention: [True, False]
gnn.als.dot_attention: [True, False]
gnn.als.asym: [True, False]
optim.base_lr: [0.001, 0.003, 0.01]
optim.weight_decay: [0.0, 0.00005, 0.0005]
optim.max_epoch: 400
