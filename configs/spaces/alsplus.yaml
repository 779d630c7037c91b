# ALS+ in custom_gnn. The depth changes the number of parameters.
gnn.layers_mp: [2, 3, 6]
gnn.dropout: [0.0, 0.1, 0.2]
gnn.alsplus.max_hops: [0, 2, 3]
optim.weight_decay: [0.0, 0.1, 1.0]
optim.base_lr: {low: 0.001, high: 0.02, log: True}
