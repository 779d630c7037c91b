"""Link prediction within each graph of a batch. `links` [2, L] are the true pairs."""

import torch
from torch import Tensor
from torch_geometric.utils import to_dense_batch

NEGATIVES_PER_LINK = 2


class Candidates:
    """For each link, the nodes of its graph as possible targets: [L, most nodes of a graph]."""

    def __init__(self, links: Tensor, batch: Tensor) -> None:
        nodes, present = to_dense_batch(torch.arange(len(batch), device=batch.device), batch)
        self.graph = batch[links[0]]
        self.nodes, self.present = nodes[self.graph], present[self.graph]
        linked = present.new_zeros(len(batch), present.size(1))
        linked[links[0], links[1] - self.nodes[:, 0]] = True
        self.unlinked = self.present & ~linked[links[0]]


def with_new_negatives(links: Tensor, batch: Tensor) -> tuple[Tensor, Tensor]:
    """Pair each source with random nodes that it has no link to. Return all pairs, and labels."""
    candidates = Candidates(links, batch)
    rows = candidates.unlinked.any(1)
    drawn = torch.multinomial(candidates.unlinked[rows].float(), NEGATIVES_PER_LINK, True)
    sources = links[0, rows].repeat_interleave(NEGATIVES_PER_LINK)
    negatives = torch.stack([sources, candidates.nodes[rows].gather(1, drawn).flatten()])
    pairs = torch.cat([links, negatives], dim=1)
    return pairs, (torch.arange(pairs.size(1), device=pairs.device) < links.size(1)).long()


def link_ranks(x: Tensor, links: Tensor, batch: Tensor) -> dict[str, Tensor]:
    """Return each link's rank by dot product among the nodes of its graph.

    Ties share their mean rank.

    `_filt` leaves out the source's other links, and `_filt_self` the source itself too.
    """
    candidates, dense = Candidates(links, batch), to_dense_batch(x, batch)[0]
    source, target = links - candidates.nodes[:, 0]
    scores = (dense @ dense.mT)[candidates.graph, source]
    own = scores.gather(1, target[:, None])
    ahead = (scores > own) + (scores == own) / 2
    rivals = {
        "": candidates.present & (candidates.nodes != links[1, :, None]),
        "_filt": candidates.unlinked,
        "_filt_self": candidates.unlinked & (candidates.nodes != links[0, :, None]),
    }
    return {suffix: 1 + (ahead * mask).sum(1) for suffix, mask in rivals.items()}
