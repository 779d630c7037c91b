"""`--layers`: a config as it is, and with other layers at the same number of parameters."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from graphgps_ext.common.config_files import flatten, read_settings
from graphgps_ext.common.conventions import layer_key
from graphgps_ext.errors import InputError
from graphgps_ext.runner.execution.hosted import host_config

OWN = "own"


def with_layers(
    file: Path, layers: Sequence[str], overrides: Sequence[str]
) -> dict[Path, dict[str, Any] | None]:
    """Return the file of each layer's config, with its settings if it has yet to be written.

    Forks name an experiment's folder after its config, so each layer needs a file of its own.
    """
    for key in {"gnn.layer_type", "gt.layer_type", "model.size_like"} & {*overrides[::2]}:
        raise InputError(f"--layers chooses the layers, so {key} cannot be set.")
    settings, config = dict(flatten(read_settings(file))), host_config(file, overrides)
    if (key := layer_key(config)) not in config:
        raise InputError(
            f"--layers needs a config that names its own layer, but {file} has no {key}."
        )
    _, plus, rest = config[key].partition("+")  # In GPS, the global layer stays.
    folder = Path(config.out_dir, "configs", str(config.name_tag)).expanduser().absolute()
    files: dict[Path, Any] = {}
    for layer in layers:
        if not layer.replace("_", "").isalnum():
            raise InputError(
                f"'{layer}' in --layers is no name of a layer, such as own or alsplus."
            )
        if layer.lower() == OWN:
            files[file] = None
        else:
            swap = {key: f"{layer}{plus}{rest}", "model.size_like": config[key]}
            files[folder / f"{file.stem}-{layer.lower()}.yaml"] = settings | swap
    return files
