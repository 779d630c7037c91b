"""Names that GraphGPS's configs and result files use, and the versions that our commands need."""

from collections.abc import Mapping
from typing import Any

SPLITS = ("train", "val", "test")
DRAWN_SPLITS = ("random", "stratified", "scaffold")  # by dataset.split, from the seed
LOWER_IS_BETTER = ("loss", "mae", "mse", "rmse", "mcrmse")

# The oldest libraries that our own pipeline runs on.
FOR_MODELS = {
    "torch": "1.13",
    "torch-geometric": "2.2",
    "pytorch-lightning": "2.2",
    "torchmetrics": "1.0",
}
FOR_TRAINING = FOR_MODELS | {"torch": "2.0"}  # Torch 1 cannot safely read a checkpoint to resume.


def layer_key(config: Mapping[str, Any]) -> str:
    """Return the key that selects a config's layer. Networks like GPS have theirs under `gt`."""
    is_plain = config.get("model.type", "gnn").startswith(("gnn", "custom_gnn", "als_", "hoga_"))
    is_set = config.get("gt.layer_type", "SANLayer") != "SANLayer"  # That is the hosts' default.
    return "gt.layer_type" if is_set and not is_plain else "gnn.layer_type"
