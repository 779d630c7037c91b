"""What `train`, `load` and `compare` return."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.datasets.user_files.given import checked_graphs, given_text
from graphgps_ext.errors import check_choice
from graphgps_ext.graphgym.budget import WIDTH_KEYS
from graphgps_ext.notebook.run_model import RunModel
from graphgps_ext.pipeline.migration import checkpoint_config
from graphgps_ext.pipeline.restoring import Wanted, restore
from graphgps_ext.report.tables import render
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.results.stored_runs import stored_config
from graphgps_ext.runner.prediction.final_model import FinalModel, final_model
from graphgps_ext.runner.prediction.predict import predictions

if TYPE_CHECKING:
    from graphgps_ext.comparison.conclusion import Conclusion


class TrainedRun:
    """A finished run, at its best validation epoch.

    For a comparison, `predict` uses its final model, and all else is of that model's best run.

    Attributes:
        path: Its folder.
        metric: The name of the score that chose that epoch.
        score: Its value on the test part.
        settings: Its config, by dotted keys.
    """

    def __init__(self, path: Path) -> None:
        self._final = final_model(path.expanduser().absolute())
        self._folder = self._final.runs[0]
        self.path = self._folder.path
        self._checkpoint = best_checkpoint(self._folder)
        self.metric: str = self._folder.facts["metric_best"]
        self.score: float = self._folder.best("test")[self.metric]
        final = checkpoint_config(self._checkpoint["graphgps_ext"])  # A budget has set the widths.
        self.settings = dict(stored_config(self._folder)) | {key: final[key] for key in WIDTH_KEYS}

    @cached_property
    def model(self) -> RunModel:
        """The trained network, as a module that takes a batch of graphs and encodes it first."""
        return RunModel(restore(self._checkpoint))

    @property
    def history(self) -> pd.DataFrame:
        """A row for each split and each epoch in which it was scored."""
        return pd.DataFrame({"split": s} | row for s in SPLITS for row in self._folder.rows(s))

    def predict(
        self, graphs: Any = None, *, split: str = "all", nodes: str | Path | None = None
    ) -> pd.DataFrame:
        """Return the predictions, with the columns of `graphgps-ext predict`.

        Args:
            graphs: Anything that `graphgps_ext.train` takes or, for molecules, a list of SMILES.
            split: Without `graphs`, this part of the run's own data: train, val, test or all.
            nodes: The table that goes with an edge list.
        """
        return self._table(graphs, split, nodes, None)

    def embed(
        self,
        graphs: Any = None,
        level: str = "node",
        *,
        split: str = "all",
        nodes: str | Path | None = None,
    ) -> pd.DataFrame:
        """Return the input of the head, for each "node" or pooled for each "graph".

        The other arguments are those of `predict`.
        """
        return self._table(graphs, split, nodes, level)

    def _table(self, graphs: Any, split: str, nodes: Any, embeddings: str | None) -> pd.DataFrame:
        check_choice("split", split, (*SPLITS, "all"))
        what: Wanted = split
        if isinstance(graphs, (str, Path)):
            what = Path(graphs)
        elif graphs is not None:
            smiles = self.settings["dataset.columns.smiles"]
            what = given_text(graphs, Path(), smiles) or checked_graphs(graphs)
        model = FinalModel([self._folder]) if embeddings else self._final
        parts = predictions(model, what, (), embeddings, nodes and Path(nodes))
        return pd.concat(parts, ignore_index=True)

    def __repr__(self) -> str:
        return f"TrainedRun({self._folder.title}, test {self.metric} {self.score:.4g})"


class Comparison:
    """A finished comparison.

    Attributes:
        path: Its folder.
        table: A row for each model, with the columns of comparison.csv.
        verdict: The sentence on long range.
        helped: Whether that sentence says that long range helped.
        runs: For each model, its `TrainedRun` of each seed, or of its best heat if it was dropped.
        best: The run that is best on validation. Its `predict` uses the final model.
    """

    def __init__(self, conclusion: Conclusion) -> None:
        self.path, self._cells = conclusion.runs.folder.path, conclusion.cells
        self.verdict, self.helped = conclusion.sentence, conclusion.verdict.helped
        self.table = pd.DataFrame(conclusion.table).set_index("model")
        self.best = TrainedRun(self.path)
        self.runs = {
            name: [TrainedRun(run.folder.path) for run in model.finished]
            for name, model in conclusion.standings.models.items()
        }

    def __repr__(self) -> str:
        return f"{render(self._cells, 'terminal')}\n\n{self.verdict}"
