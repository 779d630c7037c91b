"""One CSV file, as people save them. Its rows are numbered as in a spreadsheet."""

from __future__ import annotations

import csv
import gzip
import io
import itertools
import unicodedata
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from graphgps_ext.datasets.user_files.sheet import Sheet, missing_column
from graphgps_ext.errors import InputError

SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 20
MOST_BYTES = 200_000_000


class Header(NamedTuple):
    separator: str
    rows: int  # up to and with it
    names: list[str]


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_text(path)

    def records(self, separator: str) -> Iterator[list[str]]:
        rows = csv.reader(io.StringIO(self.text), delimiter=separator, skipinitialspace=True)
        try:
            yield from ([cell.strip() for cell in row] for row in rows)
        except csv.Error as error:
            raise InputError(f"{self.path} is no CSV file: {error}.") from None

    @cached_property
    def first_rows(self) -> list[Header]:
        """Each, under each separator, may be the header."""
        return [
            Header(separator, number, [cell.lower() for cell in row])
            for separator in SEPARATORS
            for number, row in zip(range(1, MOST_TITLE_ROWS + 2), self.records(separator))
        ]

    def header_with(self, key: str) -> Header | None:
        headers = (row for row in self.first_rows if key in row.names)
        return min(headers, key=lambda header: header.rows, default=None)

    def sheet_with(self, key: str) -> Sheet:
        """The header is the first row that has `key`."""
        if (header := self.header_with(key)) is None:
            raise self.missing_column(key)
        return self.sheet(header)

    def missing_column(self, key: str) -> InputError:
        if not self.text.strip():
            return InputError(f"{self.path} is empty, and so has no column '{key}'.")
        widest = max((row.names for row in self.first_rows), key=len, default=[])
        return missing_column(self.path, key, widest)

    def sheet(self, header: Header) -> Sheet:
        records = list(itertools.islice(self.records(header.separator), header.rows, None))
        width = max(map(len, [header.names, *records]))
        rows = [record + [""] * (width - len(record)) for record in records]
        numbers = range(header.rows + 1, header.rows + 1 + len(rows))
        cells = pd.DataFrame(rows, numbers, range(width), dtype=object)
        raw = Sheet(self.path, cells := cells[(cells != "").any(axis=1)])
        # An unnamed first column is the row counter that pandas and R write.
        for place in cells.columns[1:]:
            if place >= len(header.names) or not header.names[place]:
                raw.refuse(cells[place], cells[place] != "", "stands in a column without a name")
        names = {place: name for place, name in enumerate(header.names) if name}
        return Sheet(self.path, cells[list(names)].set_axis(list(names.values()), axis=1))


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path} is larger than the {MOST_BYTES // 10**6} MB that text may have. Save the "
            "graphs as an .npz or .pt file."
        )


def read_text(path: Path) -> str:
    try:
        check_size(path, path.stat().st_size)
        opened = gzip.open if path.suffix.lower() == ".gz" else open
        with opened(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None
    check_size(path, len(text))
    return unicodedata.normalize("NFC", text)
