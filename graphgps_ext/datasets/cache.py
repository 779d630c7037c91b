"""Files of byte records that parallel jobs write once and then map into memory.

A file holds the records, their int64 offsets, and a footer: the number of records, a CRC-32 of all
that precedes the footer, and a mark with the format's version.
"""

from __future__ import annotations

import mmap
import struct
import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphgps_ext.errors import StorageError
from graphgps_ext.machine.files import drafting
from graphgps_ext.machine.locking import WaitingLock

FOLDER = "graphgps_ext_cache"  # beside the data
MARK = b"graphgps_ext cache 1"
FOOTER = struct.Struct(f"<QI{len(MARK)}s")


class Records:
    """The pages belong to the file, so they cost no private memory, in any number of workers."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self.memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        count, self.checksum, mark = FOOTER.unpack(self.memory[-FOOTER.size :])
        if mark != MARK:
            raise ValueError(f"{path} is no cache file of this version.")
        self.body = self.memory[: -FOOTER.size]
        self.offsets = np.frombuffer(self.body[-8 * (count + 1) :], "<i8", count + 1)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> memoryview:
        return self.memory[self.offsets[index] : self.offsets[index + 1]]

    def __reduce__(self) -> tuple[Any, ...]:
        return Records, (self.path,)


def cached_records(
    folders: Sequence[Path], name: str, count: int, produce: Callable[[], Iterable[bytes]]
) -> Records:
    """Read the file `name` from any folder, or else write it into the first that takes it."""
    for folder in folders:
        if (records := read_intact(folder / name, count)) is not None:
            return records
    failures = []
    for folder in folders:
        try:
            return build_once(folder.resolve() / name, count, produce)
        except OSError as error:
            failures.append(f"{folder} ({error.strerror or error})")
    raise StorageError(
        f"Cannot write a cache to {' or '.join(failures)}. Set dataset.cache_dir to a folder "
        "that has room and may be written."
    )


def read_intact(path: Path, count: int) -> Records | None:
    try:
        records = Records(path.resolve())
    except (OSError, ValueError, OverflowError, struct.error):
        return None
    intact = len(records) == count and zlib.crc32(records.body) == records.checksum
    return records if intact else None


def build_once(path: Path, count: int, produce: Callable[[], Iterable[bytes]]) -> Records:
    path.parent.mkdir(parents=True, exist_ok=True)
    with WaitingLock(path.with_suffix(".lock")):
        if (records := read_intact(path, count)) is not None:
            return records
        if path.exists():
            print(f"Rebuilding the damaged cache {path}", file=sys.stderr)
        with drafting(path) as draft:
            write(draft, produce())
        return Records(path)


def write(path: Path, records: Iterable[bytes]) -> None:
    offsets, checksum = [0], 0
    with path.open("wb") as file:
        for record in records:
            offsets.append(offsets[-1] + file.write(record))
            checksum = zlib.crc32(record, checksum)
        table = np.array(offsets, "<i8").tobytes()
        file.write(table + FOOTER.pack(len(offsets) - 1, zlib.crc32(table, checksum), MARK))
