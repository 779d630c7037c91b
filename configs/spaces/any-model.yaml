# What every network has, for configs with encoders, such as those that `compare` writes.
optim.base_lr: {low: 0.0005, high: 0.02, log: True}
optim.weight_decay: [0.0, 0.01, 0.1]
dropout:
  one_of:
    none: {gnn.dropout: 0.0, gt.dropout: 0.0}
    light: {gnn.dropout: 0.1, gt.dropout: 0.1}
    strong: {gnn.dropout: 0.3, gt.dropout: 0.3}
