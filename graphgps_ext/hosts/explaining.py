"""Running a host's script and building its model, with plain messages for what goes wrong."""

from __future__ import annotations

import runpy
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn
from urllib.error import URLError

from torch.nn import Module
from torch_geometric.graphgym import register

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.adapters import Adapter
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import LAYERS, selected_layers
from graphgps_ext.hosts.attach import is_understood

HOST_EXTRA = ("performer_pytorch", "tensorboardX", "distutils", "rdkit", "sklearn")
SHAPES = (
    "Layers attach to a network with a method build_conv_model or build_spatial_layer, to one made "
    "of layers that take local_gnn_type or model_types, and to any that looks in layer_dict."
)


def run_script(script: Path, arguments: Sequence[str]) -> None:
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.parent))
    try:
        runpy.run_path(str(script), run_name="__main__")
    except ModuleNotFoundError as error:
        remedy = "Install it."
        if (error.name or "").split(".")[0] in HOST_EXTRA:
            remedy = 'In the graphgps_ext folder, run: pip install ".[host]"'
        if error.name == "mamba_ssm":
            remedy = "That needs CUDA, so this host cannot run on a CPU."
        raise InputError(f"The host needs the module '{error.name}'. {remedy}") from error
    except ImportError as error:
        if not (error.name or "").startswith("torch_geometric"):
            raise
        raise InputError(
            f"The host was written for another PyG than {version('torch-geometric')} "
            f"({error.msg.split(' (')[0]}). Run it in the environment that its README prescribes."
        ) from error
    except URLError as error:
        raise InputError(
            f"The host found no {cfg.dataset.format} data named '{cfg.dataset.name}' under "
            f"{Path(cfg.dataset.dir).resolve()}, and its download failed ({error.reason}). Copy "
            "that folder from a machine on which the host has run, or change dataset.dir."
        ) from error


def verified(build: Callable[[], Module]) -> Module:
    """Build the model, and make sure that the layer which the config selects is in it."""
    selected, name = selected_layers(), cfg.model.type
    understood = is_understood(register.network_dict.get(name))
    try:
        model = build()
    except (ValueError, KeyError, NotImplementedError) as error:
        if isinstance(error, InputError):
            raise
        if selected and not understood:
            raise InputError(
                f"This host is not understood: its network '{name}' failed with {error!r}. {SHAPES}"
            ) from error
        explain_unknown_layer(error)
        raise
    if selected and not any(isinstance(part, Adapter) for part in model.modules()):
        cause = (
            "custom_gnn reads gnn.layer_type, and GPSModel reads gt.layer_type."
            if understood
            else f"This host is not understood. {SHAPES}"
        )
        raise InputError(f"The network '{name}' ignores {' and '.join(selected)}. {cause}")
    return model


def explain_unknown_layer(error: Exception) -> None:
    names = {"gnn.layer_type": [cfg.gnn.layer_type]}
    names["gt.layer_type"] = cfg.get("gt", {}).get("layer_type", "").split("+")
    for key, parts in names.items():
        for part in set(parts) & {word.strip("'.:") for word in str(error).split()}:
            raise InputError(
                f"Unknown layer '{part}' in {key}. Besides the host's own there are: "
                f"{', '.join(LAYERS)}."
            ) from error


def refuse_question(prompt: object = "") -> NoReturn:
    raise InputError(
        f"The host asks a question, which a batch job cannot answer: {str(prompt).strip()} "
        f"Put complete, current data under {Path(cfg.dataset.dir).resolve()}."
    )
