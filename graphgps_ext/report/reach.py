"""`graphgps-ext reach`: measuring a finished run, whether our pipeline or a host has trained it."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch_geometric.graphgym.checkpoint import MODEL_STATE
from torch_geometric.utils import index_to_mask

from graphgps_ext.common.config_files import config_text, flatten, read_settings
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.registry import LAYERS
from graphgps_ext.hosts.launch import BuiltModel, with_built_model
from graphgps_ext.pipeline import lent, torch_threads
from graphgps_ext.pipeline.labels import label_level
from graphgps_ext.pipeline.restoring import Selection, TrainedModel, select
from graphgps_ext.report.influence import FLOOR, Reach, mean_influence
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.own_data import own_split
from graphgps_ext.runner.prediction.outputs import restore_on_device

# A stored config has these, and a host does not take them back.
NOT_SETTINGS = "host", "run_dir", "run_id", "params", "share.", "run_multiple_splits"


def measure_reach(run: Path, nodes: int, overrides: Sequence[str] = ()) -> Reach:
    """Average the influence on `nodes` random test nodes of a finished run of our pipeline."""
    if not (folder := RunFolder(run)).is_ours and folder.started:
        raise InputError(f"{run} is a host's run. Name its checkout with --host PATH/main.py.")
    trained = restore_on_device(best_checkpoint(folder), [*exact(), *overrides])
    with torch_threads(trained.config):
        return reach_of(trained, select(trained, "test", partial(own_split, folder)), nodes)


def reach_of(trained: TrainedModel, selection: Selection, nodes: int) -> Reach:
    (model, config, _), (_, (graphs, _), mask) = trained, selection
    assert mask is not None
    if label_level(config) == "link" and len(graphs) == 1:
        mask = index_to_mask(graphs[0].edge_label_index[0, mask])
    with lent(config):
        return mean_influence(model, config, graphs, mask, nodes)


def measure_in_host(
    main: Path, run: Path, nodes: int, overrides: Sequence[str] = (), file: Path | None = None
) -> Reach:
    """Do the same for a run of the checkout `main`, whose config is `file` or is stored with it."""
    file = file or run.parent / "config.yaml"
    if not file.exists():
        raise InputError(f"{file} does not exist. Name the run's config with --cfg.")
    epochs = [int(path.stem) for path in run.glob("ckpt/*.ckpt") if path.stem.isdecimal()]
    if not epochs:
        raise InputError(
            f"{run}/ckpt has no checkpoint of a host. It needs train.enable_ckpt True."
        )
    stored = dict(flatten(read_settings(file)))
    settings = {key: value for key, value in stored.items() if not key.startswith(NOT_SETTINGS)}
    settings["share.replaced_defaults"] = stored.get("share.replaced_defaults", [])  # for the width
    if run.name.isdecimal():
        by_split = stored.get("run_multiple_splits")
        settings["dataset.split_index" if by_split else "seed"] = int(run.name)

    def measure(built: BuiltModel) -> Reach:
        checkpoint = torch.load(run / f"ckpt/{max(epochs)}.ckpt", map_location="cpu")
        try:
            built.model.load_state_dict(checkpoint[MODEL_STATE])
        except RuntimeError:
            raise InputError(f"The checkpoint in {run} does not fit the model of {file}.") from None
        graphs, config = built.test_graphs, built.config | {"accelerator": "cpu"}
        is_single = len(graphs) == 1 and "test_mask" in graphs[0]
        mask = graphs[0].test_mask if is_single else torch.ones(len(graphs), dtype=torch.bool)
        network = getattr(built.model, "model", built.model)
        return mean_influence(network.eval(), config, graphs, mask, nodes, split="test")

    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "config.yaml")).write_bytes(config_text(settings, ""))
        return with_built_model(main, copy, [*exact(), *overrides], measure)._replace(
            epoch=max(epochs)
        )


def exact() -> list[str]:
    """Return overrides for whole graphs, and tolerances that do not hide the faint far end."""
    groups = (
        name for kind in LAYERS.values() for name, keys in kind.options.items() if "tol" in keys
    )
    tolerances = [word for name in groups for word in (f"gnn.{name}.tol", str(FLOOR / 10))]
    return [*tolerances, "val.sampler", "full_batch"]
