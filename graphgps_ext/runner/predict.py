"""Predictions from a finished run."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import yaml
from torch import Tensor
from torch.nn import Module
from torch_geometric.data import Batch, Data
from torch_geometric.graphgym.config import cfg

from graphgps_ext.datasets.own import Schema, load_own
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.graphgym.config_file import assign, flatten, merge_overrides
from graphgps_ext.graphgym.data import load_source, own_columns, prepared, split_masks
from graphgps_ext.graphgym.features import check_features, feature_widths
from graphgps_ext.graphgym.labels import label_level
from graphgps_ext.graphgym.parts import Parts, is_cut
from graphgps_ext.runner.backend_choice import own_choice
from graphgps_ext.runner.checkpoints import Checkpoints, State, read_checkpoint
from graphgps_ext.runner.configure import check_and_complete, reset_config, select_device
from graphgps_ext.runner.experiment import build_model
from graphgps_ext.runner.loaders import Loader
from graphgps_ext.runner.loop import load_weights
from graphgps_ext.runner.prediction_table import Naming, prediction_rows, write_table
from graphgps_ext.runner.results import RunFolder


def predict(
    run: Path,
    what: str | Path = "test",
    out: Path | None = None,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
) -> Path:
    """`what` is a split of the run's own data, "all" of it, or the path of new graphs."""
    checkpoint = best_checkpoint(RunFolder(run))
    out = (
        out or run / "predictions" / f"{what if isinstance(what, str) else what.resolve().stem}.csv"
    )
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or replace it with --overwrite.")
    restore_config(checkpoint["graphgps_ext"]["config"], overrides)
    model, schema = restore_model(checkpoint), Schema(**checkpoint["graphgps_ext"]["schema"])

    widths, chosen = (cfg.share.dim_in, cfg.share.dim_edge), None
    if isinstance(what, Path):
        graphs = load_own(what, own_columns(), schema)
    else:
        source = load_source()
        graphs = source.graphs
        if what != "all":
            chosen = split_masks(source, cfg.seed, cfg.dataset.split_index)[what]
    with blaming(what if isinstance(what, Path) else cfg.dataset.name):
        check_inputs(graphs, widths)
        count = write_table(tables(model, graphs, chosen, schema), out)
    print(f"Wrote {count:,} predictions to {out}")
    return out


def best_checkpoint(run: RunFolder) -> State:
    path = Checkpoints(run).best
    if not run.finished:
        inside = min(run.path.glob("*/run.json"), default=None)
        example = inside.parent if inside else "results/my-config/0"
        raise InputError(f"{run.path} is no finished run of `train`. Name one, such as {example}.")
    if not path.exists():
        raise InputError(f"{path} does not exist. `train` keeps it under train.enable_ckpt.")
    return read_checkpoint(path)


def restore_config(text: str, overrides: Sequence[str]) -> None:
    reset_config()
    for key, value in flatten(yaml.safe_load(text)):
        assign(cfg, key, value, "the checkpoint")
    cfg.accelerator = "auto"  # This may be another machine.
    merge_overrides(cfg, overrides)
    check_and_complete()
    select_device()


def restore_model(checkpoint: State) -> Module:
    model = build_model(cfg.seed)
    try:
        load_weights(model, checkpoint["state_dict"])
    except RuntimeError:
        raise InputError("The checkpoint does not fit the model that the overrides give.") from None
    own_choice(model, torch.device(cfg.accelerator, 0))
    return model.eval().to(cfg.accelerator)


def check_inputs(graphs: Any, trained: tuple[int, int]) -> None:
    found = feature_widths(graphs[0])
    if found[0] != trained[0] or (cfg.dataset.edge_encoder and found[1] != trained[1]):
        raise InputError(
            f"The model was trained on {trained[0]} node and {trained[1]} edge features, but "
            f"these graphs have {found[0]} and {found[1]}."
        )
    if label_level() == "link" and "edge_label_index" not in graphs[0]:
        raise InputError("The graphs need an edge_label_index: the pairs to predict.")
    check_features(graphs)


@torch.no_grad()
def tables(
    model: Module, graphs: Any, chosen: Tensor | None, schema: Schema
) -> Iterator[pd.DataFrame]:
    """`chosen` masks the nodes of a single graph, or else the graphs."""
    naming = Naming(getattr(graphs, "graph_ids", None), getattr(graphs, "node_ids", None), schema)
    if is_cut(graphs, "val"):
        out = output_by_parts(model, prepared(graphs)[0])
        whole = Batch.from_data_list([Data(num_nodes=len(out))])
        rows = prediction_rows(out, whole, torch.tensor([0]), naming)
        yield rows if chosen is None else rows[chosen.numpy()]
        return
    mask = (
        torch.ones(len(graphs), dtype=torch.bool) if chosen is None or len(graphs) == 1 else chosen
    )
    numbers = mask.nonzero().flatten().split(cfg.train.batch_size)
    with closing(Loader(prepared(graphs))) as loader:
        for batch, graph_numbers in zip(loader.fetch(numbers), numbers, strict=True):
            out, _ = model(batch.to(cfg.accelerator))
            rows = prediction_rows(out.cpu(), batch.cpu(), graph_numbers, naming)
            yield rows if chosen is None or len(graphs) > 1 else rows[chosen.numpy()]


def output_by_parts(model: Module, graph: Data) -> Tensor:
    """From the batches that training evaluated, in the order of the graph's nodes."""
    parts = Parts(graph)
    numbers = torch.arange(len(parts.partition))
    batches = (parts.join(batch.tolist()) for batch in numbers.split(cfg.train.batch_size))
    out = torch.cat([model(batch.to(cfg.accelerator))[0].cpu() for batch in batches])
    return out[parts.partition.nodes_of(numbers.tolist()).argsort()]
