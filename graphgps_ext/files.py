"""Writing files so that a kill or a full disk leaves the old content whole."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphgps_ext.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        remedy = "Check out_dir."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Earlier files are intact. Make room, and run the command again."
        raise InputError(f"Cannot write {path}: {error.strerror or error}. {remedy}") from error


def replace_file(
    path: Path, content: bytes, *, backup: Path | None = None, durable: bool = True
) -> None:
    """The old file becomes `backup`. A durable file also outlasts a crash of the machine."""
    draft = path.with_name(f"{path.name}.partial")
    with writing(path):
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            if backup is not None and path.exists():
                path.replace(backup)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
