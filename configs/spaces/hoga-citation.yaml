# Both HoGA networks, for a config such as node/cora-HoGA-GAT. All trials use three hops.
network:
  one_of:
    gat:
      model.type: hoga_gat
      gnn.dim_inner: [16, 32, 64]
      gnn.hoga.heads: [1, 2, 4]
      gnn.hoga.attn_dropout: [0.3, 0.6]
    grand:
      model.type: hoga_grand
      gnn.hoga.heads: 1
      gnn.hoga.attn_dropout: 0.0
      gnn.grand.method: euler
      gnn.grand.step_size: 0.5
      gnn.grand.time: [2.0, 3.0, 4.0, 6.0, 8.0]
      gnn.grand.input_dropout: {low: 0.5, high: 0.9, step: 0.1}
gnn.dropout: {low: 0.5, high: 0.8, step: 0.1}
gnn.hoga.attention: [gat, dot]
gnn.hoga.beta: [[1, 0.5, 0.33], [1, 0.25, 0.1], [1, 0.1, 0.03]]
gnn.khop.num_samples: 1
optim.base_lr: [0.01, 0.02]
optim.weight_decay: {low: 0.0002, high: 0.005, log: True}
optim.scheduler: none
optim.max_epoch: 300
