# The search space of the ALS paper's section E.3.3, for a config such as node/photo-ALS.
network:
  one_of:
    single: {model.type: als_single, gnn.layers_pre_mp: {low: 0, high: 2}}
    multi: {model.type: als_multi, gnn.layers_mp: {low: 2, high: 5}}
heads:  # of 32 channels each
  one_of:
    1: {gnn.als.heads: 1, gnn.dim_inner: 32}
    2: {gnn.als.heads: 2, gnn.dim_inner: 64}
    3: {gnn.als.heads: 3, gnn.dim_inner: 96}
    4: {gnn.als.heads: 4, gnn.dim_inner: 128}
    5: {gnn.als.heads: 5, gnn.dim_inner: 160}
    6: {gnn.als.heads: 6, gnn.dim_inner: 192}
    7: {gnn.als.heads: 7, gnn.dim_inner: 224}
    8: {gnn.als.heads: 8, gnn.dim_inner: 256}
    9: {gnn.als.heads: 9, gnn.dim_inner: 288}
    10: {gnn.als.heads: 10, gnn.dim_inner: 320}
gnn.als.alpha: {low: 0.05, high: 0.8, step: 0.01}
gnn.als.skip_connections: {low: 0, high: 6}
gnn.als.attention: [True, False]
gnn.als.asym: [True, False]
gnn.als.dot_attention: [True, False]
gnn.dropout: {low: 0.0, high: 0.7, step: 0.1}
optim.base_lr: [0.01, 0.005, 0.001]
