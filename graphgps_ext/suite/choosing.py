"""Finding the configs that the command line names."""

from collections.abc import Sequence
from pathlib import Path

from graphgps_ext.common.config_files import find_config, shipped_configs
from graphgps_ext.errors import spelling

OTHERS = " Other configs go under --cfg."


def choose_configs(datasets: Sequence[str], models: Sequence[str]) -> list[Path]:
    shipped = {
        path.stem: path for name, path in shipped_configs().items() if name.startswith("lrgb/")
    }
    known_datasets = [name.removesuffix("-GPS-ALS") for name in shipped if name.endswith("GPS-ALS")]
    configs = []
    for dataset in datasets:
        prefix = f"{spelling('data set', dataset, known_datasets, OTHERS)}-"
        known_models = [name.removeprefix(prefix) for name in shipped if name.startswith(prefix)]
        configs += [
            shipped[prefix + spelling("model", model, known_models, OTHERS)] for model in models
        ]
    return list(dict.fromkeys(configs))


def named_configs(names: Sequence[str]) -> list[Path]:
    return list(dict.fromkeys(find_config(name).absolute() for name in names))
