"""Which runs predict for a folder: a run itself, or the ensemble or the forest of a comparison."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from graphgps_ext.common.conventions import LOWER_IS_BETTER, SPLITS
from graphgps_ext.errors import InputError
from graphgps_ext.results.comparisons import SHORT, ComparisonFolder, is_clearly_behind
from graphgps_ext.results.data_records import read_data_record
from graphgps_ext.results.folders import RunFolder

WORST_MEMBER = 1.5  # times the best runs' error on validation


class FinalModel(NamedTuple):
    """Runs that share their data and their split, so none has trained on another's test rows."""

    runs: Sequence[RunFolder]  # The first is the best. For a forest, it only reads the data.
    forest: Path | None = None
    left_out: Sequence[str] = ()  # each with its reason

    def __str__(self) -> str:
        titles = ", ".join(run.title for run in self.runs)
        used = f"the mean of {titles}" if len(self.runs) > 1 else f"the one run {titles}"
        used = "the random forest, which was best on validation" if self.forest else used
        return f"{used}; left out: {', '.join(self.left_out)}" if self.left_out else used


def final_model(path: Path) -> FinalModel:
    """Return a comparison's final model, in view of runs that were added since, or else a run."""
    folder = ComparisonFolder(path)
    if not (record := folder.record):
        return FinalModel([RunFolder(path)])
    if "best_run" not in record or not RunFolder(path / record["best_run"]).finished:
        raise InputError(f"The comparison in {path} has not ended. Run its command again.")
    model = ensemble(path, RunFolder(path / record["best_run"]))
    if (to_beat := record.get("forest_wins_with")) is None:
        return model
    sign = sign_of(model.runs[0])
    is_overtaken = sign * fmean(map(validation_score, model.runs)) > sign * to_beat
    return model if is_overtaken else FinalModel(model.runs[:1], folder.forest)


def ensemble(path: Path, winner: RunFolder) -> FinalModel:
    """Gather the runs of the model that is best on validation, among all that are like `winner`."""
    finished = [RunFolder(file.parent) for file in sorted(path.glob("*/*/run.json"))]
    groups, sign = defaultdict(list), sign_of(winner)
    for run in finished:
        if is_comparable(run, winner):
            groups[run.path.parent, run.max_epoch].append(run)
    scores = {key: fmean(map(validation_score, runs)) for key, runs in groups.items()}
    best = max(scores, key=lambda key: sign * scores[key])
    name, members, left_out = model_of(groups[best][0]), [], []
    for run in (run for run in finished if model_of(run) == name):
        if run not in groups[key := (run.path.parent, run.max_epoch)]:
            left_out.append(f"{run.title} (other data, split or score)")
        elif is_clearly_behind(scores[key], scores[best], sign < 0, WORST_MEMBER):
            left_out.append(f"{run.title} (far behind on validation)")
        else:
            members.append(run)
    return FinalModel(
        sorted(members, key=lambda run: -sign * validation_score(run)), None, left_out
    )


def model_of(run: RunFolder) -> str:
    """Return the model of a run whose folder may also have a tag, as in gcn-longer."""
    return re.split(f"(?!{SHORT}(?:-|$))-", run.path.parent.name)[0]


def is_comparable(run: RunFolder, winner: RunFolder) -> bool:
    if run.path == winner.path:
        return True
    own, wanted = read_data_record(run), read_data_record(winner)
    if own is None or wanted is None or not (run.path / "ckpt/best.ckpt").exists():
        return False
    return (
        own.fingerprint == wanted.fingerprint
        and all(own.parts[part].tobytes() == wanted.parts[part].tobytes() for part in SPLITS)
        and run.facts["metric_best"] == winner.facts["metric_best"]
    )


def validation_score(run: RunFolder) -> float:
    return run.best("val")[run.facts["metric_best"]]


def sign_of(run: RunFolder) -> int:
    return -1 if run.facts["metric_best"] in LOWER_IS_BETTER else 1
