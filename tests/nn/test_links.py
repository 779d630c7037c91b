import torch

from graphgps_ext.nn.links import with_new_negatives


def test_negatives_are_all_the_unlinked_nodes_of_the_same_graph():
    batch = torch.tensor([0, 0, 1, 1, 1, 1])
    links = torch.tensor([[0, 0, 2, 2], [0, 1, 3, 5]])  # Node 0 has no negative.
    seen = set()
    for _ in range(20):
        pairs, labels = with_new_negatives(links, batch)
        assert labels.tolist() == [1] * 4 + [0] * 4 and pairs[:, :4].equal(links)
        seen |= set(map(tuple, pairs[:, 4:].T.tolist()))
    assert seen == {(2, 2), (2, 4)}


def test_a_batch_without_links():
    pairs, labels = with_new_negatives(torch.empty(2, 0).long(), torch.tensor([0, 0]))
    assert pairs.shape == (2, 0) and len(labels) == 0
