"""A run's data.npz: which data it was given, and which rows were in each part."""

from __future__ import annotations

import io
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from graphgps_ext.common.conventions import SPLITS
from graphgps_ext.errors import StorageError
from graphgps_ext.machine.files import replace_file
from graphgps_ext.results.folders import FORMAT_VERSION, RunFolder

FILE = "data.npz"


class DataRecord(NamedTuple):
    fingerprint: str
    unit: str  # what the rows are: node, link or graph
    parts: dict[str, np.ndarray]  # masks over the rows
    row_digests: np.ndarray  # [rows, 2], by which they are recognised in edited data

    def write(self, run: RunFolder) -> None:
        arrays = {"format_version": FORMAT_VERSION, **self._asdict(), **self.parts}
        del arrays["parts"]
        np.savez_compressed(content := io.BytesIO(), **arrays)
        replace_file(run.path / FILE, content.getvalue())


def read_data_record(run: RunFolder) -> DataRecord | None:
    """Return None for a run of a host or of release 0.1, which have no record."""
    if not (path := run.path / FILE).exists():
        return None
    try:
        with np.load(path) as file:
            parts = {split: file[split] for split in SPLITS}
            return DataRecord(
                str(file["fingerprint"]), str(file["unit"]), parts, file["row_digests"]
            )
    except (ValueError, KeyError, EOFError, BadZipFile):
        raise StorageError(f"{path} is damaged. Without it, only sizes are checked.") from None
