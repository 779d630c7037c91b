"""A run's checkpoint files. `docs/train.md` describes their format."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from graphgps_ext.errors import InputError, StorageError
from graphgps_ext.machine.files import replace_file, writing
from graphgps_ext.pipeline.migration import migrate_checkpoint
from graphgps_ext.results.folders import FORMAT_VERSION, RunFolder

State = dict[str, Any]


class DamagedError(StorageError):
    """A file that is no whole checkpoint."""


class Checkpoints:
    def __init__(self, run: RunFolder) -> None:
        self.folder = run.path / "ckpt"
        self.best, self.latest, self.previous = (
            self.folder / f"{name}.ckpt" for name in ("best", "latest", "previous")
        )

    def save_latest(self, state: State) -> None:
        replace_file(self.latest, serialised(state), backup=self.previous)

    def save_best(self, state: State) -> None:
        replace_file(self.best, serialised(state))

    def about(self) -> State | None:
        """Return what any intact checkpoint says about the run."""
        for path in self.best, self.latest, self.previous:
            with suppress(FileNotFoundError, NotADirectoryError, DamagedError):
                return read_checkpoint(path)["graphgps_ext"]
        return None

    def newest(self, say: Callable[[str], None]) -> State | None:
        """Return the newest intact checkpoint, or None if none was ever written."""
        found = [path for path in (self.latest, self.previous) if path.exists()]
        for path in found:
            try:
                state = read_checkpoint(path)
            except DamagedError:
                continue
            if path != found[0]:
                say(f"{self.latest} is damaged, so the run goes back to {path.name}")
                with writing(self.latest):  # The next save would put it in place of the good one.
                    self.latest.replace(self.latest.with_suffix(".damaged"))
            return state
        if found:
            raise StorageError(
                f"Every checkpoint in {self.folder} is damaged. Delete that folder to start again."
            )
        return None


def serialised(state: State) -> bytes:
    """Serialise in memory, since torch would report a full disk as a wrong stream position."""
    content = io.BytesIO()
    torch.save(state, content)
    return content.getvalue()


def read_checkpoint(path: Path) -> State:
    content = io.BytesIO(path.read_bytes())
    damaged = DamagedError(f"{path} is damaged, or was not written by `train`.")
    try:
        mismatch = zipfile.ZipFile(content).testzip()  # torch.load ignores the checksums.
        content.seek(0)
        state = torch.load(content, "cpu", weights_only=True)
        version = state["graphgps_ext"]["format_version"]
    except Exception:  # A damaged pickle can raise anything.
        raise damaged from None
    if mismatch:
        raise damaged
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has the format version {version}. Update graphgps_ext.")
    return migrate_checkpoint(state)


def best_checkpoint(run: RunFolder) -> State:
    path = Checkpoints(run).best
    if not run.finished:
        inside = min(run.path.glob("*/run.json"), default=None)
        example = inside.parent if inside else "results/my-config/0"
        raise InputError(f"{run.path} is no finished run of `train`. Name one, such as {example}.")
    if not path.exists():
        raise InputError(f"{path} does not exist. `train` keeps it under train.enable_ckpt.")
    return read_checkpoint(path)
