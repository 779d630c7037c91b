# The settings of ALS+ that matter most, for any fork. None changes the depth.
optim.base_lr: {low: 0.0005, high: 0.01, log: True}
optim.weight_decay: [0.0, 0.1]
dropout:
  one_of:
    none: {gnn.dropout: 0.0, gt.dropout: 0.0}
    light: {gnn.dropout: 0.1, gt.dropout: 0.1}
    strong: {gnn.dropout: 0.2, gt.dropout: 0.2}
gnn.alsplus.max_hops: [1, 3]
