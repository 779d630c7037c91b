"""Starting from another run's network, under GraphGPS's keys `pretrained.*`."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import read_settings
from graphgps_ext.datasets.user_files import Schema
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.migration import checkpoint_config, migrate_config

ARCHITECTURE = ("model.type", "gnn.", "gt.", "posenc_", "dataset.node_enc", "dataset.edge_enc")
OWN_CHOICE = ("gnn.head", "gnn.layers_post_mp", "gnn.dropout")


def with_pretrained_architecture(config: Config) -> Config:
    """Replace the config's network by that of the run in `pretrained.dir`."""
    folder = Path(config.pretrained.dir).expanduser().absolute()
    if not (path := folder / "config.yaml").is_file():
        raise InputError(
            f"pretrained.dir must be the folder of an experiment or a run, but {folder} has no "
            "config.yaml."
        )
    stored = migrate_config(Config(read_settings(path)))
    keys = (key for key in stored if key.startswith(ARCHITECTURE) and key not in OWN_CHOICE)
    return config.merged({key: stored[key] for key in keys}, str(path)) | {
        "pretrained.dir": str(folder)
    }


class Pretrained(NamedTuple):
    weights: dict[str, Tensor]
    schema: Schema
    config: Config

    @classmethod
    def of(cls, checkpoint: dict[str, Any]) -> Pretrained:
        about = checkpoint["graphgps_ext"]
        weights = {k.removeprefix("model."): v for k, v in checkpoint["state_dict"].items()}
        return cls(weights, Schema(**about["schema"]), checkpoint_config(about))

    @property
    def label_scales(self) -> tuple[list[float], list[float]]:
        return self.config.get("share.label_mean", []), self.config.get("share.label_spread", [])

    def load_into(self, model: Any, config: Config) -> None:
        head, own = model.post_mp, model.state_dict()
        prefix = next(f"{name}." for name, part in model.named_modules() if part is head)
        new = head.state_dict(prefix=prefix) if config.pretrained.reset_prediction_head else {}
        kept = {name: value for name, value in self.weights.items() if name in own}
        for name, value in own.items():
            if name not in new and (name not in kept or kept[name].shape != value.shape):
                remedy = "The graphs must have the features that it was trained on."
                if name.startswith(prefix):
                    remedy = "Set pretrained.reset_prediction_head True."
                raise InputError(f"The pretrained network has no {name} of this shape. {remedy}")
        model.load_state_dict(kept | new)
        if config.pretrained.freeze_main:
            model.requires_grad_(False)
            head.requires_grad_(True)
