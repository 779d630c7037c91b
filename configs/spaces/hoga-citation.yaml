# Both HoGA networks, for a config such as node/cora-HoGA-GAT. All trials use three hops.
network:
  one_of:
    gat:
      model.type: hoga_gat
      gnn.layers_mp: [2, 3]
      gnn.hoga.head_reduce: [sum, mean]
      gnn.hoga.attn_dropout: {low: 0.0, high: 0.8, step: 0.2}
    grand:
      model.type: hoga_grand
      gnn.hoga.attn_dropout: 0.0
      gnn.grand.method: euler
      gnn.grand.step_size: 0.5
      gnn.grand.time: [1.0, 2.0, 3.0, 4.0, 6.0, 8.0]
      gnn.grand.input_dropout: {low: 0.2, high: 0.8, step: 0.1}
gnn.dim_inner: [64, 128, 256]
gnn.dropout: {low: 0.1, high: 0.8, step: 0.1}
gnn.hoga.heads: [1, 2, 4]
gnn.hoga.attention: [gat, dot]
gnn.hoga.beta: [[1, 0.5, 0.33], [1, 0.25, 0.1], [1, 0.1, 0.03]]
gnn.khop.num_samples: 4
dataset.normalize_features: [True, False]
optim.base_lr: {low: 0.002, high: 0.03, log: True}
optim.weight_decay: {low: 0.0002, high: 0.05, log: True}
optim.scheduler: none
optim.max_epoch: 150
