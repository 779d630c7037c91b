"""Loading the data of a config's runs, their splits, and the checkpoints that they fine-tune."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from graphgps_ext.errors import blaming
from graphgps_ext.pipeline.configure import Run, current_config
from graphgps_ext.pipeline.fine_tuning import Pretrained
from graphgps_ext.pipeline.loading import Source, load_source
from graphgps_ext.pipeline.preparation import Loaded, Split
from graphgps_ext.pipeline.splitting import split_rows
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.results.folders import ExperimentFolder, RunFolder
from graphgps_ext.runner.own_data import fine_tuning_split, rows_of, stored_record


def load(runs: Sequence[Run], resumed: ExperimentFolder | None = None) -> Loaded:
    """Load the data. Those of the runs that have started in `resumed` keep their splits."""

    def choose_split(source: Source, run: Run) -> Split:
        if resumed and (earlier := resumed.run(run.name)).started and earlier.config:
            record = stored_record(earlier, source)
            if record.fingerprint == source.fingerprint:
                return Split(rows_of(record))
        if pretrained := pretrained_folder(run):
            return fine_tuning_split(pretrained, source, run.split_rule())
        return Split(split_rows(source, run.split_rule()))

    return Loaded(load_data(runs[0]), runs, find_pretrained, choose_split)


def load_data(run: Run) -> Source:
    """Read the data as `run` does, without splitting it."""
    return load_source(getattr(find_pretrained(run), "schema", None))


def pretrained_folder(run: Run) -> RunFolder | None:
    """Find the run to start from: in an experiment, that of the same name, or else the first."""
    if not (directory := current_config().pretrained.dir):
        return None
    finished = [one for one in ExperimentFolder(Path(directory)).runs() if one.finished]
    namesakes = [one for one in finished if one.path.name == run.name]
    return [*namesakes, *finished, RunFolder(Path(directory))][0]


def find_pretrained(run: Run) -> Pretrained | None:
    with blaming("pretrained.dir"):
        folder = pretrained_folder(run)
        return Pretrained.of(best_checkpoint(folder)) if folder else None
