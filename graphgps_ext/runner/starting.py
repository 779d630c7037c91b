"""Loading the data of a config's runs, with their splits."""

from __future__ import annotations

from collections.abc import Sequence

from graphgps_ext.pipeline.configure import Run
from graphgps_ext.pipeline.loading import Source, load_source
from graphgps_ext.pipeline.preparation import Loaded, Split
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.runner.own_data import own_rows, stored_record
from graphgps_ext.runner.pretrained_runs import find_pretrained, split_for


def load(runs: Sequence[Run], resumed: ExperimentFolder | None = None) -> Loaded:
    """Load the data. Those of the runs that have started in `resumed` keep their splits."""

    def choose_split(source: Source, run: Run) -> Split:
        earlier = resumed and resumed.run(run.name)
        has_split = earlier and earlier.started and earlier.is_ours
        rows = own_rows(stored_record(earlier, source), source) if earlier and has_split else None
        return Split(rows) if rows else split_for(source, run)

    return Loaded(load_data(runs[0]), runs, find_pretrained, choose_split)


def load_data(run: Run) -> Source:
    """Read the data as `run` does, without splitting it."""
    return load_source(getattr(find_pretrained(run), "schema", None))
