"""Opening a user's file, which may be gzipped, within the limits of size."""

from __future__ import annotations

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from graphgps_ext.errors import InputError

MOST_BYTES = 200_000_000  # of any format but saved tensors


def without_gz(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def suffix_of(path: Path) -> str:
    return without_gz(path).suffix.lower()


def stem_of(path: Path) -> str:
    return without_gz(path).stem


def open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb") if path == without_gz(path) else gzip.open(path)  # type: ignore[return-value]


def read_bytes(path: Path) -> bytes:
    with naming_failure(path), open_bytes(path) as file:
        check_size(path, path.stat().st_size)
        content = file.read(MOST_BYTES + 1)
    check_size(path, len(content))
    return content


def as_text(content: bytes) -> IO[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")


def read_text(path: Path) -> str:
    with naming_failure(path):
        return as_text(read_bytes(path)).read()


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path} is larger than the {MOST_BYTES // 10**6} MB that such a file may have. Save "
            "the graphs as an .npz or .pt file."
        )


@contextmanager
def naming_failure(path: Path) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into an error that names it."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except Exception as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
