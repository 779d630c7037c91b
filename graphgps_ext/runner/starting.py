"""The data of a config's runs, with the checkpoints that they fine-tune."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from graphgps_ext.errors import blaming
from graphgps_ext.pipeline.configure import Run, current_config
from graphgps_ext.pipeline.fine_tuning import Pretrained
from graphgps_ext.pipeline.preparation import Loaded
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.results.folders import ExperimentFolder, RunFolder


def load(runs: Sequence[Run]) -> Loaded:
    return Loaded(runs, partial(find_pretrained, current_config().pretrained.dir))


def find_pretrained(directory: str, run: Run) -> Pretrained | None:
    """In an experiment's folder, the run of the same name, or else the first."""
    if not directory:
        return None
    finished = [one for one in ExperimentFolder(Path(directory)).runs() if one.finished]
    namesakes = [one for one in finished if one.path.name == run.name]
    with blaming("pretrained.dir"):
        return Pretrained.of(
            best_checkpoint([*namesakes, *finished, RunFolder(Path(directory))][0])
        )
