import numpy as np
import pytest
import torch
from support.raw_files import MASKS, NODES, PARTS
from torch_geometric.data import Data

from graphgps_ext.datasets import splits
from graphgps_ext.errors import InputError

NAMES = "train", "valid", "test"


def read(tmp_path, parts, names=NAMES, index=0):
    np.savez(tmp_path / "split.npz", **dict(zip(names, parts)))
    masks = splits.from_file(tmp_path / "split.npz", NODES, index)
    return [mask.tolist() for mask in masks.values()]


def test_random_splits_partition_the_nodes_by_seed_and_index():
    def draw(seed, index):
        return torch.stack(
            list(splits.random(np.zeros(101), [0.6, 0.2, 0.2], seed, index).values())
        )

    assert draw(0, 0).sum(1).tolist() == [61, 20, 20] and draw(0, 0).sum(0).eq(1).all()
    assert draw(0, 0).equal(draw(0, 0))
    assert not draw(0, 0).equal(draw(1, 0)) and not draw(0, 0).equal(draw(0, 1))
    with pytest.raises(InputError, match="sum to 1"):
        splits.random(np.zeros(101), [60, 20, 20], 0, 0)


@pytest.mark.parametrize(
    "parts",
    [
        PARTS,
        [part[:, None] for part in PARTS],
        [part.astype(float) for part in PARTS],
        MASKS[:, 0],
        MASKS[:, 0].astype(np.uint8),
    ],
)
@pytest.mark.parametrize("names", [NAMES, ("Train_idx", "val_mask", "TEST")])
def test_ids_and_masks_mean_the_same(tmp_path, parts, names):
    assert read(tmp_path, parts, names) == MASKS[:, 0].tolist()


def test_a_file_of_several_splits(tmp_path):
    ids = [np.stack([(part + k) % NODES for k in range(10)]) for part in PARTS]
    for parts in MASKS, MASKS.swapaxes(1, 2), ids:
        assert read(tmp_path, parts, index=3) == MASKS[:, 3].tolist()
    with pytest.raises(InputError, match=r"no split 10: .*split.npz has 10"):
        read(tmp_path, MASKS, index=10)


@pytest.mark.parametrize(
    ("test_part", "message"),
    [
        ([24, 30], "names node 30"),
        ([0, 25], "train and test parts .* share 1 nodes"),
        ([], "test part .* is empty"),
        ([24.5], "node ids or a mask"),
        (["a"], "node ids or a mask"),
        ([True, False], r"shape \[2\], for 30 nodes"),
        ([{}], "plain arrays"),
    ],
)
def test_bad_files(tmp_path, test_part, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [*PARTS[:2], np.array(test_part)])


def test_missing_things(tmp_path):
    with pytest.raises(InputError, match="has no array 'val'"):
        read(tmp_path, PARTS, ("train", "dev", "test"))
    with pytest.raises(InputError, match="Cannot read"):
        splits.from_file(tmp_path / "absent.npz", NODES, 0)
    with pytest.raises(InputError, match="no standard split"):
        splits.standard(Data(num_nodes=3), 0)
