"""A study's folder, which several jobs share. `docs/analysis.md` describes the files."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, Trial, TrialState

from graphgps_ext.errors import InputError
from graphgps_ext.locking import WaitingLock
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.locks import is_busy, locked, whole
from graphgps_ext.results.ownership import describe_changes

FORMAT_VERSION = 1
UNPRUNED_TRIALS, UNPRUNED_STAGES = 5, 1
MAX_STARTS = 3  # Of a trial, which may itself be what kills its job.


class Study:
    """A job holds a lock on the trial that it runs. So a running trial without one was cut off."""

    def __init__(self, path: Path, minimize: bool, prune: bool) -> None:
        self.folder = ExperimentFolder(path)
        self.minimize, self.prune = minimize, prune
        with whole(self.folder):
            # Optuna's own lock would outlive a killed job.
            lock: Any = WaitingLock(path / ".locks" / "journal")
            journal = path / "study.jsonl"
            with lock:
                drop_torn_line(journal)
            try:
                storage = JournalStorage(JournalFileBackend(str(journal), lock))
            except (ValueError, KeyError):
                raise InputError(f"A line of {journal} is damaged. Remove that line.") from None
            self.optuna = optuna.create_study(
                storage=storage,
                study_name="study",
                direction="minimize" if minimize else "maximize",
                load_if_exists=True,
            )

    def join(self, terms: Mapping[str, Any]) -> None:
        """`terms` is all that makes trials comparable. The first job sets it."""
        now = json.loads(json.dumps({"format_version": FORMAT_VERSION, "terms": terms}))
        with whole(self.folder):
            if not (stored := self.optuna.user_attrs.get("graphgps_ext")):
                self.optuna.set_user_attr("graphgps_ext", stored := now)
        if (version := stored["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{self.folder.path} has the format version {version}. Update graphgps_ext."
            )
        if changes := describe_changes(stored["terms"], now["terms"]):
            raise InputError(
                f"{self.folder.path} holds a study with other values of {changes}. "
                "Set name_tag or out_dir to start another."
            )

    @property
    def trials(self) -> list[FrozenTrial]:
        """Those that are running or have ended. One that was cut off recorded no time."""
        trials = self.optuna.get_trials(deepcopy=False)
        return [t for t in trials if t.state == TrialState.RUNNING or "seconds" in t.user_attrs]

    @property
    def dropped(self) -> int:
        """How many were cut off for the last time."""
        failed = (t.user_attrs for t in self.optuna.get_trials(False, [TrialState.FAIL]))
        return sum(facts.get("starts") == MAX_STARTS and "seconds" not in facts for facts in failed)

    @property
    def best(self) -> FrozenTrial | None:
        is_known = any(trial.state == TrialState.COMPLETE for trial in self.trials)
        return self.optuna.best_trial if is_known else None

    def is_behind(self, stage: int, score: float) -> bool:
        """Optuna's pruners go by a trial's best stage, but our score may fall with a new seed."""
        complete = (t.intermediate_values for t in self.trials if t.state == TrialState.COMPLETE)
        others = [scores[stage] for scores in complete if stage in scores]
        if not self.prune or stage <= UNPRUNED_STAGES or len(others) < UNPRUNED_TRIALS:
            return False
        return score > median(others) if self.minimize else score < median(others)

    @contextmanager
    def next_trial(
        self, budget: int, seed: int, draw: Callable[[Trial], dict[str, str]]
    ) -> Iterator[Trial | None]:
        """None once `budget` trials have started. The first keeps the config's own settings."""
        with ExitStack() as held:
            with whole(self.folder):
                self.requeue_cut_off()
                trial = None
                if (count := len(self.trials)) < budget:
                    # With one seed for all, each job would draw the same trials.
                    self.optuna.sampler = optuna.samplers.TPESampler(
                        seed=(seed * 1_000_003 + count + self.dropped) % 2**32, constant_liar=True
                    )
                    trial = self.optuna.ask()
                    held.enter_context(locked(self.folder, str(trial.number)))
                    is_first = trial.user_attrs.get("is_first", trial.number == 0)
                    trial.set_user_attr("settings", {} if is_first else draw(trial))
            yield trial

    def requeue_cut_off(self) -> None:
        for trial in self.optuna.get_trials(states=[TrialState.RUNNING]):
            if is_busy(self.folder, self.folder.run(str(trial.number))):
                continue
            self.optuna.tell(trial.number, state=TrialState.FAIL)
            if (starts := trial.user_attrs.get("starts", 1)) < MAX_STARTS:
                is_first = trial.user_attrs.get("settings") == {}
                facts = {"is_first": is_first, "starts": starts + 1}
                self.optuna.enqueue_trial(trial.params, facts)
            else:
                print(f"trial {trial.number}: dropped after {starts} starts, {trial.params}")


def drop_torn_line(journal: Path) -> None:
    """A kill can leave half a record, which the next one would be joined to."""
    if journal.exists():
        os.truncate(journal, journal.read_bytes().rfind(b"\n") + 1)
