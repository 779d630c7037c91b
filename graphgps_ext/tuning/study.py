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

from graphgps_ext.common.config import Config
from graphgps_ext.errors import InputError
from graphgps_ext.machine.locking import WaitingLock
from graphgps_ext.pipeline.migration import study_record
from graphgps_ext.results.changes import describe_changes
from graphgps_ext.results.folders import ExperimentFolder
from graphgps_ext.results.locks import is_busy, lock_experiment, locked

FORMAT_VERSION = 2
UNPRUNED_TRIALS, UNPRUNED_STAGES = 5, 1
MAX_STARTS = 3  # Of a trial, which may itself be what kills its job.


class Study:
    """A job holds a lock on the trial that it runs. So a running trial without one was cut off."""

    def __init__(self, path: Path, minimize: bool, prune: bool) -> None:
        self.folder = ExperimentFolder(path)
        self.minimize, self.prune = minimize, prune
        with lock_experiment(self.folder):
            self.optuna = optuna.create_study(
                storage=open_journal(path),
                study_name="study",
                direction="minimize" if minimize else "maximize",
                load_if_exists=True,
            )

    def join(self, config: Config, terms: Mapping[str, Any], kept: Mapping[str, Any]) -> None:
        """Check that this job's trials are comparable with the others. The first job sets that.

        Args:
            config: What the trials start from.
            terms: All that makes trials comparable.
            kept: The settings that the study keeps from release 0.1.
        """
        now = {"format_version": FORMAT_VERSION, "terms": terms, "kept": kept}
        now = json.loads(json.dumps(now))
        with lock_experiment(self.folder):
            stored = study_record(self.folder.path, config) or now
            if (version := stored["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{self.folder.path} has the format version {version}. Update graphgps_ext."
                )
            before = {"the data": terms["the data"]} | stored["terms"]  # Release 0.1 left it out.
            if changes := describe_changes(before, now["terms"]):
                raise InputError(
                    f"{self.folder.path} holds a study with other values of {changes}. "
                    "Set name_tag or out_dir to start another."
                )
            if self.optuna.user_attrs.get("graphgps_ext") != now:
                self.optuna.set_user_attr("graphgps_ext", now)

    @property
    def trials(self) -> list[FrozenTrial]:
        """The trials that are running or have ended. One that was cut off recorded no time."""
        trials = self.optuna.get_trials(deepcopy=False)
        return [t for t in trials if t.state == TrialState.RUNNING or "seconds" in t.user_attrs]

    @property
    def dropped(self) -> int:
        """The number of trials that were cut off too often to be started again."""
        failed = (t.user_attrs for t in self.optuna.get_trials(False, [TrialState.FAIL]))
        return sum(facts.get("starts") == MAX_STARTS and "seconds" not in facts for facts in failed)

    @property
    def best(self) -> FrozenTrial | None:
        is_known = any(trial.state == TrialState.COMPLETE for trial in self.trials)
        return self.optuna.best_trial if is_known else None

    def is_behind(self, stage: int, score: float) -> bool:
        """Tell whether a score is worse than the median of complete trials at that stage."""
        complete = (t.intermediate_values for t in self.trials if t.state == TrialState.COMPLETE)
        others = [scores[stage] for scores in complete if stage in scores]
        if not self.prune or stage <= UNPRUNED_STAGES or len(others) < UNPRUNED_TRIALS:
            return False
        return score > median(others) if self.minimize else score < median(others)

    @contextmanager
    def next_trial(
        self, budget: int, seed: int, draw: Callable[[Trial], dict[str, str]]
    ) -> Iterator[Trial | None]:
        """Start a trial, or yield None once `budget` have started. The first changes no setting."""
        with ExitStack() as held:
            with lock_experiment(self.folder):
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


def open_journal(path: Path) -> JournalStorage:
    lock: Any = WaitingLock(path / ".locks" / "journal")  # Optuna's own would outlive a killed job.
    journal = path / "study.jsonl"
    with lock:
        drop_torn_line(journal)
    try:
        return JournalStorage(JournalFileBackend(str(journal), lock))
    except (ValueError, KeyError):
        raise InputError(f"A line of {journal} is damaged. Remove that line.") from None


def drop_torn_line(journal: Path) -> None:
    """Remove half a record that a kill has left, to which the next one would be joined."""
    if journal.exists():
        os.truncate(journal, journal.read_bytes().rfind(b"\n") + 1)
