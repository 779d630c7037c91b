"""The end of a comparison: its verdict and its final model."""

from __future__ import annotations

from graphgps_ext.comparison.held_out import Predicted, ScoredRows, luck_of_rows
from graphgps_ext.comparison.references import Reference
from graphgps_ext.comparison.runs import ComparisonRuns
from graphgps_ext.comparison.standings import val_mean
from graphgps_ext.comparison.table import table_cells, table_rows
from graphgps_ext.comparison.verdict import Verdict
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline import RunData
from graphgps_ext.report.influence import Reach
from graphgps_ext.report.reach import exact, reach_of
from graphgps_ext.report.reading import Experiment
from graphgps_ext.results.checkpoints import best_checkpoint
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.runner.prediction.final_model import FinalModel
from graphgps_ext.runner.prediction.outputs import restore_on_device
from graphgps_ext.runner.starting import run_data

REACH_NODES = 8


class Conclusion:
    """What the finished runs show. Validation scores choose between the winner and the forest.

    Attributes:
        table, cells: The rows of comparison.csv, and the same for a reader.
    """

    def __init__(self, runs: ComparisonRuns, references: dict[str, Reference], remedy: str) -> None:
        self.runs, self.references = runs, references
        self.standings = standings = runs.standings()
        self.data: dict[str, RunData] = {}
        self.predictions: dict[str, Predicted] = {}
        self.table = table_rows(standings, references, runs.batches)
        self.cells = table_cells(standings, self.table)

        ours, luck = standings.challenger, {}
        if runs.design.has_fixed_split:  # Otherwise the seeds' own splits show this luck.
            for rival in standings.rivals:
                luck[rival.name] = luck_of_rows(*map(self.test_predictions, (ours, rival)))
        steps, is_cut = runs.steps(runs.folder.record["length"]), self.sees_parts(ours)
        self.verdict = Verdict(standings, steps, references["constant"].val, remedy, luck, is_cut)

        winner, forest = standings.winner, references["forest"]
        val = ScoredRows(self.data_of(winner), "val").predicted_by(self.members(winner)).score
        leads = (standings.sign * (forest.val - score) > 0 for score in (val, val_mean(winner)))
        self.forest_wins = runs.design.has_fixed_split and all(leads)

    def members(self, model: Experiment) -> list[RunFolder]:
        """Return a model's runs that share the best one's split, with that one first."""
        ranked = sorted(model.finished, key=lambda run: -self.standings.sign * run.val)
        return [run.folder for run in (ranked if self.runs.design.has_fixed_split else ranked[:1])]

    def data_of(self, model: Experiment) -> RunData:
        if model.name not in self.data:
            plan = self.runs.plans(model.name)[int(self.members(model)[0].path.name)]
            self.data[model.name] = run_data(plan.config, plan.dataset)
        return self.data[model.name]

    def test_predictions(self, model: Experiment) -> Predicted:
        """Return what the ensemble of a finalist predicts for the test rows."""
        if model.name not in self.predictions:
            part = ScoredRows(self.data_of(model), "test")
            self.predictions[model.name] = part.predicted_by(self.members(model))
        return self.predictions[model.name]

    def final_predictions(self, final: FinalModel) -> Predicted:
        """Return the same for the final model, which may have runs that were added later."""
        if final.forest is not None:
            return self.references["forest"].test
        members = self.members(winner := self.standings.winner)
        predicted = self.test_predictions(winner)
        if {run.path for run in final.runs} == {run.path for run in members}:
            return predicted
        return predicted.part.predicted_by(final.runs, encoded_for=members[0])

    def sees_parts(self, model: Experiment) -> bool:
        return self.data_of(model).inputs().parts is not None

    @property
    def sentence(self) -> str:
        """The verdict, and how the best networks stand beside the forest."""
        winner, number = self.standings.winner, self.standings.number
        theirs = self.references["forest"].test.score
        if self.runs.design.has_fixed_split:
            ours, whose = self.test_predictions(winner).score, "the ensemble"
        else:  # The forest has the split of seed 0.
            ours, whose = winner.finished[0].test, "seed 0"
        scores = f"a test {self.standings.metric} of {number(theirs)}"
        networks = f"{number(ours)} for {whose} of {winner.name}"
        if self.forest_wins:
            said = f"The random forest wins on validation, and has {scores}, against {networks}."
        elif self.standings.sign * (theirs - ours) > 0:
            said = f"The random forest is ahead with {scores}, against {networks}."
        else:
            said = f"The random forest is not ahead, with {scores}, against {networks}."
        return f"{self.verdict.sentence} {said}"

    @property
    def reasons(self) -> list[str]:
        standings, final = self.standings, self.runs.finalists
        entered = {entry.model for entry in self.runs.entries}
        failed = sorted((entered - standings.models.keys()) | (final - standings.finalists.keys()))
        untried = [name for name in self.runs.design.models if name not in {*entered, *final}]
        dropped = [name for name in standings.models if name not in final]
        lists = {
            "Dropped after the heats, whose best run the table shows": dropped,
            "Left out for lack of time": untried,
            "Left out, since a run failed": failed,
        }
        listed = [f"{why}: {', '.join(names)}." for why, names in lists.items() if names]
        return [*listed, *self.verdict.reasons]

    def reaches(self) -> dict[str, Reach]:
        """Measure the reach of both finalists, but for one that sees only parts of the graph."""
        found = {}
        for model in self.standings.baseline, self.standings.challenger:
            if not self.sees_parts(model):
                trained = restore_on_device(best_checkpoint(self.members(model)[0]), exact())
                selection = self.test_predictions(model).part.selection
                try:
                    found[model.name] = reach_of(trained, selection, REACH_NODES)
                except InputError:  # Its output depends on no feature.
                    continue
        return found
