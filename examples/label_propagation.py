"""Label propagation with learned edge weights: the model behind Figure 2 of the ALS paper.

Known labels spread by personalized PageRank, and attention learns which edges to trust. The
gradient reaches the attention through `ppr`, at the memory cost of a single step.
"""

import torch
from torch import Tensor
from torch.nn.functional import nll_loss, one_hot
from torch_geometric.utils import softmax, stochastic_blockmodel_graph

from graphgps_ext import ppr


class AttentiveLabelPropagation(torch.nn.Module):
    """The score of edge j → i is (x_i W + b) B (x_j W + b)ᵀ."""

    def __init__(self, in_channels: int, hidden: int = 8, alpha: float = 0.2) -> None:
        super().__init__()
        self.embed = torch.nn.Linear(in_channels, hidden)
        self.bilinear = torch.nn.Parameter(torch.zeros(hidden, hidden))
        self.alpha = alpha

    def forward(self, x: Tensor, edge_index: Tensor, known_labels: Tensor) -> Tensor:
        source, target = edge_index
        hidden = self.embed(x)
        scores = ((hidden @ self.bilinear)[target] * hidden[source]).sum(-1)
        weight = softmax(scores, target, num_nodes=len(x))
        return ppr(known_labels, edge_index, weight, self.alpha)


def main() -> tuple[float, float]:
    torch.manual_seed(0)
    # Three communities that the edges hardly tell apart, and noisy features that help.
    y = torch.arange(3).repeat_interleave(300)
    edge_index = stochastic_blockmodel_graph([300] * 3, 0.02 + 0.005 * torch.eye(3))
    labels = one_hot(y).float()
    x = labels + 0.4 * torch.randn_like(labels)
    train = torch.rand(len(y)) < 0.3
    model = AttentiveLabelPropagation(in_channels=3)

    @torch.no_grad()
    def accuracy() -> float:
        predicted = model(x, edge_index, labels * train[:, None]).argmax(1)
        return (predicted == y)[~train].float().mean().item()

    uniform = accuracy()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(60):
        # Half of the training labels are shown, and the loss asks for the other half.
        shown = train & (torch.rand(len(y)) < 0.5)
        asked = train & ~shown
        mass = model(x, edge_index, labels * shown[:, None])[asked].clamp(min=1e-6)
        optimizer.zero_grad()
        nll_loss((mass / mass.sum(1, keepdim=True)).log(), y[asked]).backward()
        optimizer.step()
    return uniform, accuracy()


if __name__ == "__main__":
    print("Test accuracy with uniform weights {:.1%}, with learned ones {:.1%}".format(*main()))
