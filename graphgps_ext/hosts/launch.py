"""`graphgps-ext host`: a checkout's own `main.py`, with our layers, patches and messages."""

import builtins
import runpy
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn
from urllib.error import URLError

from torch_geometric.graphgym import model_builder, register
from yacs.config import CfgNode

from graphgps_ext.common.config_files import find_config, given_keys, merge_config
from graphgps_ext.errors import InputError, blaming, check_choice
from graphgps_ext.graphgym import register_plugin
from graphgps_ext.graphgym.adapters import Adapter
from graphgps_ext.graphgym.global_config import assert_cfg, cfg
from graphgps_ext.graphgym.layer_defaults import announce_layer_defaults
from graphgps_ext.graphgym.registry import LAYERS, selected_layers
from graphgps_ext.hosts.attach import attach_when_configured, is_understood
from graphgps_ext.hosts.drift_patches import patch_after_import, patch_before_import
from graphgps_ext.hosts.keeping_results import check_experiment, check_shared_folder, guard_writes
from graphgps_ext.machine.cores import default_threads

HOST_EXTRA = ("performer_pytorch", "tensorboardX", "distutils", "rdkit", "sklearn")
SHAPES = (
    "Layers attach to a network with a method build_conv_model or build_spatial_layer, to one made "
    "of layers that take local_gnn_type or model_types, and to any that looks in layer_dict."
)


def find_main(main: Path) -> Path:
    script = (main / "main.py" if main.is_dir() else main).resolve()
    if not script.is_file() or script.suffix != ".py":
        raise InputError(f"{script} is no Python file. Name the main.py of a GraphGPS checkout.")
    return script


def run_host(main: Path, arguments: Sequence[str]) -> None:
    script = find_main(main)
    register_plugin()
    attach_when_configured()
    patch_before_import()
    guard_writes()
    # As an attribute of the package, `config` is another module of the same name.
    vars(sys.modules[assert_cfg.__module__]).update(load_cfg=load_config)
    model_builder.create_model = verified(model_builder.create_model)
    builtins.input = refuse_question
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


def load_config(settings: CfgNode, arguments: Namespace) -> None:
    """Stand in for GraphGym's `load_cfg`, with plain errors. The host's imports are done by now."""
    patch_after_import()
    path = find_config(arguments.cfg_file)
    settings.num_threads = default_threads(settings.num_threads)
    merge_config(settings, path, arguments.opts)
    announce_layer_defaults(given_keys(path, arguments.opts))
    with blaming(path):
        check_choice("model.type", settings.model.type, register.network_dict)
    assert_cfg(settings)
    check_experiment(Path(arguments.cfg_file), getattr(arguments, "repeat", 1))


def verified(create_model: Any) -> Any:
    """Wrap `create_model`, to make sure that the layer which the config selects is in the model."""

    def create(*args: Any, **kwargs: Any) -> Any:
        check_shared_folder()
        selected, name = selected_layers(), cfg.model.type
        understood = is_understood(register.network_dict.get(name))
        try:
            model = create_model(*args, **kwargs)
        except (ValueError, KeyError, NotImplementedError) as error:
            if isinstance(error, InputError):
                raise
            if selected and not understood:
                raise InputError(
                    f"This host is not understood: its network '{name}' failed with {error!r}. "
                    + SHAPES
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

    return create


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
