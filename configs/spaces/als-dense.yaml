# ALS on graphs of high degree, where trials with attention take too long.
network:
  one_of:
    single:
      model.type: als_single
      gnn: {layers_pre_mp: [2, 3], als.alpha: [0.0, 0.07, 0.2], als.skip_connections: [3, 6]}
    deep:
      model.type: als_multi
      gnn: {layers_mp: [3, 4], als.alpha: 0.5, als.skip_connections: 2}
gnn.dropout: [0.2, 0.35, 0.5]
gnn.als.attention: False
gnn.als.asym: False
gnn.als.self_loops: [True, False]
optim.base_lr: {low: 0.007, high: 0.03, log: True}
