"""The GatedGCN baseline."""

from torch import Tensor
from torch.nn import BatchNorm1d, Module
from torch_geometric.nn import Linear
from torch_geometric.utils import scatter

from graphgps_ext.nn.dropout import Dropout


class GatedGCN(Module):
    """Bresson and Laurent's layer, with batch norms. Returns updates of the nodes and the edges."""

    def __init__(self, width: int, act: Module, dropout: float) -> None:
        super().__init__()
        self.root, self.value, self.edge, self.query, self.key = (
            Linear(width, width) for _ in range(5)
        )
        self.node_norm, self.edge_norm = BatchNorm1d(width), BatchNorm1d(width)
        self.act, self.dropout = act, Dropout(dropout)

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> tuple[Tensor, Tensor]:
        source, target = edge_index
        score = self.query(x).index_select(0, target).add_(self.key(x).index_select(0, source))
        gate = score.add_(self.edge(edge_attr)).sigmoid()
        total = scatter(gate * self.value(x).index_select(0, source), target, dim_size=len(x))
        x = self.root(x) + total / (scatter(gate, target, dim_size=len(x)) + 1e-6)
        return (
            self.dropout(self.act(self.node_norm(x))),
            self.dropout(self.act(self.edge_norm(score))),
        )
