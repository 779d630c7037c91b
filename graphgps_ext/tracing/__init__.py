"""What the layers use under `torch.compile` and `torch.export`.

A tracer must know each result's shape without the data. So a traced layer works on plain tensors of
edges, by the formulas of `kernels.formulas`, and all that needs the data is a custom operator.
"""

from graphgps_ext.tracing.graph import TracedGraph, layer_graph

__all__ = ["TracedGraph", "layer_graph"]
