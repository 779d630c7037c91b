"""Fetching a benchmark's files from their authors' repositories."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from graphgps_ext.errors import InputError, StorageError
from graphgps_ext.machine.files import drafting, writing

SERVER = "https://raw.githubusercontent.com"
TIMEOUT = 60  # seconds


def download(address: str) -> bytes:
    """Fetch OWNER/REPOSITORY/COMMIT/PATH."""
    with urlopen(f"{SERVER}/{address}", timeout=TIMEOUT) as response:
        return response.read()


def store(path: Path, content: bytes) -> None:
    with writing(path, "Check dataset.dir."), drafting(path, shared=True) as draft:
        draft.write_bytes(content)


@contextmanager
def explaining_download(files: Sequence[tuple[Path, str]]) -> Iterator[None]:
    """Say which files to put where, and where each comes from, if a download fails."""
    try:
        yield
    except StorageError:
        raise
    except (OSError, HTTPException) as error:
        listed = "".join(f"\n  {path.resolve()}: {origin}" for path, origin in files)
        raise InputError(
            f"The data is missing, and its download failed ({error}). Fetch it from {SERVER}, or "
            f"change dataset.dir, so that these exist:{listed}"
        ) from error
