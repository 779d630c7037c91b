# The settings of ALS+ that matter most, in keys that every fork has. None changes the depth.
optim.base_lr: {low: 0.0005, high: 0.01, log: True}
optim.weight_decay: [0.0, 0.1]
gnn.dropout: [0.0, 0.1, 0.2]
gnn.alsplus.max_hops: [1, 3]
