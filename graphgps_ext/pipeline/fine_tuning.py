"""Starting from another run's network, under GraphGPS's keys `pretrained.*`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor
from torch_geometric.graphgym.config import cfg

from graphgps_ext.config_files import assign, flatten, read_settings
from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.migration import VERSION_1_DEFAULTS, checkpoint_config

ARCHITECTURE = ("model.type", "gnn.", "gt.", "posenc_", "dataset.node_enc", "dataset.edge_enc")
OWN_CHOICE = ("gnn.head", "gnn.layers_post_mp", "gnn.dropout")


def adopt_architecture() -> None:
    folder = Path(cfg.pretrained.dir).expanduser().absolute()
    if not (folder / "config.yaml").is_file():
        raise InputError(
            f"pretrained.dir must be the folder of an experiment or a run, but {folder} has no "
            "config.yaml."
        )
    cfg.pretrained.dir = str(folder)
    stored = dict(flatten(read_settings(folder / "config.yaml")))
    for key, value in (VERSION_1_DEFAULTS | stored).items():
        if key.startswith(ARCHITECTURE) and key not in OWN_CHOICE:
            assign(cfg, key, value, str(folder / "config.yaml"))


class Pretrained(NamedTuple):
    weights: dict[str, Tensor]
    schema: Schema
    config: dict[str, Any]  # by dotted keys

    @classmethod
    def of(cls, checkpoint: dict[str, Any]) -> Pretrained:
        about = checkpoint["graphgps_ext"]
        weights = {k.removeprefix("model."): v for k, v in checkpoint["state_dict"].items()}
        return cls(weights, Schema(**about["schema"]), checkpoint_config(about))

    @property
    def label_scales(self) -> tuple[list[float], list[float]]:
        return self.config.get("share.label_mean", []), self.config.get("share.label_spread", [])

    def load_into(self, model: Any) -> None:
        head, own = model.post_mp, model.state_dict()
        prefix = next(f"{name}." for name, part in model.named_modules() if part is head)
        new = head.state_dict(prefix=prefix) if cfg.pretrained.reset_prediction_head else {}
        kept = {name: value for name, value in self.weights.items() if name in own}
        for name, value in own.items():
            if name not in new and (name not in kept or kept[name].shape != value.shape):
                remedy = "The graphs must have the features that it was trained on."
                if name.startswith(prefix):
                    remedy = "Set pretrained.reset_prediction_head True."
                raise InputError(f"The pretrained network has no {name} of this shape. {remedy}")
        model.load_state_dict(kept | new)
        if cfg.pretrained.freeze_main:
            model.requires_grad_(False)
            head.requires_grad_(True)
