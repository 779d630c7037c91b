"""Writing files so that a kill or a full disk leaves the old content whole."""

from __future__ import annotations

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from graphgps_ext.errors import StorageError


@contextmanager
def drafting(
    path: Path, *, backup: Path | None = None, durable: bool = True, shared: bool = False
) -> Iterator[Path]:
    """Yield the path of a draft, which replaces `path` if the block ends without an error.

    Args:
        backup: Where the old file goes.
        durable: Make the file outlast a crash of the machine too.
        shared: Other jobs may write `path` meanwhile. Otherwise the draft has a fixed name, so
            that one which a kill has left gets overwritten.
    """
    draft = path.with_name(f"{path.name}{f'.{uuid.uuid4().hex}' * shared}.partial")
    try:
        yield draft
        if durable:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        if backup is not None and path.exists():
            path.replace(backup)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def writing(path: Path, remedy: str = "Check out_dir.") -> Iterator[None]:
    """Make the folder of `path`, and turn any failure to write there into a plain error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Earlier files are intact. Make room, and run the command again."
        raise StorageError(f"Cannot write {path}: {error.strerror or error}. {remedy}") from error


def replace_file(
    path: Path, content: bytes, *, backup: Path | None = None, durable: bool = True
) -> None:
    with writing(path), drafting(path, backup=backup, durable=durable) as draft:
        draft.write_bytes(content)
