"""The run that another fine-tunes, and a split that holds out nothing on which it was trained."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError, blaming
from graphgps_ext.pipeline import Dataset, SplitRule
from graphgps_ext.pipeline.fine_tuning import Pretrained
from graphgps_ext.pipeline.preparation import Split, check_both_classes
from graphgps_ext.pipeline.splitting import split_rows
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.results.folders import ExperimentFolder, RunFolder, run_name
from graphgps_ext.results.stored_runs import stored_config
from graphgps_ext.runner.own_data import (
    is_edited,
    names_other_data,
    own_rows,
    stored_record,
    trained_rows,
)


def find_pretrained(config: Config) -> Pretrained | None:
    if not (directory := config.pretrained.dir):
        return None
    with blaming("pretrained.dir"):
        return Pretrained.of(best_checkpoint(run_in(directory, run_name(config))))


def run_in(directory: str, name: str) -> RunFolder:
    """Find the run to start from: in an experiment, that of the same name, or else the first."""
    finished = [one for one in ExperimentFolder(Path(directory)).runs() if one.finished]
    namesakes = [one for one in finished if one.path.name == name]
    return [*namesakes, *finished, RunFolder(Path(directory))][0]


def ancestors(config: Config) -> Iterator[RunFolder]:
    """Yield the pretrained run, then the one that it started from, and so on while they exist."""
    directory, name, seen = config.pretrained.dir, run_name(config), set()
    while directory and (folder := run_in(directory, name)).finished and folder.path not in seen:
        yield folder
        seen.add(folder.path)
        directory, name = folder.written_config.get("pretrained.dir"), folder.path.name


def split_for(config: Config, dataset: Dataset) -> Split:
    """Split the data as the config asks, but hold out no row that pretraining has seen."""
    rule, earlier = SplitRule.of(config), list(ancestors(config))
    split = Split(split_rows(dataset, rule))
    if earlier and rule.is_drawn and is_drawn_alike(rule, earlier[0]):
        rows = own_rows(stored_record(earlier[0], dataset), dataset)
        split = Split(rows, [f"The split is that of {earlier[0].title}."]) if rows else split
    for folder in earlier:
        split = without_trained_rows(split, folder, dataset, rule.is_drawn)
    check_both_classes(config, dataset, split.rows)
    return split


def is_drawn_alike(rule: SplitRule, run: RunFolder) -> bool:
    other = SplitRule.of(stored_config(run))
    has_same_kind = (rule.mode == "scaffold") == (other.mode == "scaffold")
    return other.is_drawn and has_same_kind and list(other.shares) == list(rule.shares)


def without_trained_rows(split: Split, run: RunFolder, dataset: Dataset, is_drawn: bool) -> Split:
    rows, record = split.rows, stored_record(run, dataset)
    is_same_task = (run.written_config.dataset.task == "link_pred") == (dataset.unit == "link")
    if record is None and is_same_task and not names_other_data(run, dataset):
        raise InputError(
            f"The data has changed since {run.title} was trained on it, and release 0.1 did not "
            "record its rows, so some may be held out here. Pretrain again."
        )
    if dataset.unit == "link" and not is_same_task and not names_other_data(run, dataset):
        raise InputError(f"{run.title} was trained with the links that are held out here as edges.")
    if record is None:
        return split._replace(
            notes=[
                *split.notes,
                f"{run.title} has no record of its rows, and is taken to share none.",
            ]
        )
    leaked = trained_rows(record, dataset) & (rows["val"] | rows["test"])
    if not leaked.any():
        return split
    overlap = f"{run.title} was trained on {int(leaked.sum()):,} held-out rows"
    clean = {part: mask & ~leaked for part, mask in rows.items()}
    if is_drawn and all(mask.any() for mask in clean.values()):
        return Split(clean, [*split.notes, f"{overlap}, which are left out."])
    if is_edited(record, dataset):
        raise InputError(
            f"{overlap}, so the scores would be too good. Give both runs the same data and split, "
            "or leave those rows out of validation and test."
        )
    return Split(rows, [*split.notes, f"{overlap}."])  # Two benchmarks may share a few graphs.
