"""A file of separated values, as people save them. Its rows are numbered as in a spreadsheet."""

from __future__ import annotations

import csv
import re
import unicodedata
from array import array
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphgps_ext.datasets.user_files.parsing.opening import as_text, naming_failure, read_bytes
from graphgps_ext.datasets.user_files.parsing.sheet import Column, Sheet, missing_column
from graphgps_ext.errors import InputError

UNNAMED = "unnamed"  # the first column, where pandas and R number the rows
SEPARATORS = ",;\t|"
MOST_TITLE_ROWS, SAMPLED_ROWS = 20, 200
SAMPLED_CHARACTERS = 1_000_000
CHUNK = 256  # rows at a time, which are too few to wake the garbage collector
COMMENT_MARK = r"(#+|%+|//+|\*+|--+)"
REMARK = re.compile(rf"{COMMENT_MARK}\s|%%")
STARTS_A_NUMBER = re.compile(r"\s*[-+<>]?\.?\d")
QUOTED_NAMES = re.compile(r'"[^"]*"(?:([ \t,;])"[^"]*")+\s*')
SPACES_AND_A_COMMA = re.compile(r"(?m)^[^\s,]+ +[^\s,]+ +-?\d+,\d+ *$")


class Header(NamedTuple):
    separator: str
    row: int  # the last one before the data
    names: list[str]


@dataclass
class Grid:
    """All the filled rows of a file, titles and header included."""

    sheet: Sheet  # whose columns are named by their numbers, from "1"
    overflow: dict[int, str]  # for each row that is too long, its first cell beyond the columns

    def record(self, place: int) -> list[str]:
        return [column[place] for column in self.sheet.columns.values()]

    def under(self, header: Header, dropped: np.ndarray | None = None) -> Sheet:
        """Return the rows below `header`, with its names, and without those of a mask."""
        is_data = self.sheet.rows > header.row
        is_data &= True if dropped is None else ~dropped
        body = self.sheet if is_data.all() else self.sheet.take(is_data)
        problem = "stands in a column without a name"
        for row in body.rows[np.isin(body.rows, list(self.overflow))][:1]:
            raise InputError(f"{body.path}, row {row}: '{self.overflow[row]}' {problem}.")
        columns = []
        for place, (name, column) in enumerate(zip(header.names, body.columns.values())):
            column = Column(name, column.values, column.codes)
            if name or (place == 0 and column.values != [""]):
                column.name = name or UNNAMED
                columns.append(column)
            else:
                body.refuse(column, column.where(bool), problem)
        return Sheet.of(body.path, columns, body.rows)


class TextFile:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path, self.content = path, read_bytes(path) if content is None else content
        with naming_failure(path):
            self.head = as_text(self.content).readlines(SAMPLED_CHARACTERS)
        self.samples: dict[str, list[Header]] = {}
        if separator := self.separator_of_row_names():
            self.head[0] = f'""{separator}{self.head[0]}'
            self.content = f'""{separator}'.encode() + self.content.removeprefix(BOM_UTF8)

    def separator_of_row_names(self) -> str | None:
        """Recognise R's write.table, whose header has no cell above the names of the rows."""
        if len(self.head) < 2 or not (match := QUOTED_NAMES.fullmatch(self.head[0])):
            return None
        header, *rows = list(self.split(self.head[:SAMPLED_ROWS], match[1])) or [[]]
        are_longer = all(len(row) == len(header) + 1 and row[-1] for row in rows if row)
        return match[1] if are_longer and self.head[1].startswith('"') else None

    def sample(self, separator: str) -> list[Header]:
        """Return the first filled rows that are no remarks, each as if it were the header."""
        if separator not in self.samples:
            rows = (
                Header(separator, number, [tidy(cell) for cell in row])
                for number, row in enumerate(self.split(self.head, separator), 1)
            )
            filled = (row for row in rows if any(row.names) and not is_remark(row.names, separator))
            self.samples[separator] = list(islice(filled, SAMPLED_ROWS))
        return self.samples[separator]

    @staticmethod
    def split(lines: list[str], separator: str) -> Iterator[list[str]]:
        """Stop at what is no CSV under this separator, since another may be the right one."""
        try:
            yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
        except csv.Error:
            return

    @cached_property
    def first_rows(self) -> list[Header]:
        """The rows that may be the header, under each separator."""
        rows = (row for sign in SEPARATORS for row in self.sample(sign)[: MOST_TITLE_ROWS + 1])
        return [row._replace(names=[cell.lower() for cell in row.names]) for row in rows]

    def header_with(self, *keys: str) -> Header | None:
        headers = (row for row in self.first_rows if {*keys} <= {*row.names})
        return min(headers, key=lambda header: header.row, default=None)

    def sheet_with(self, key: str) -> Sheet:
        """Read the rows below the first one that has `key`."""
        if (header := self.header_with(key)) is None:
            raise self.missing_column(key)
        return self.sheet(header)

    def missing_column(self, key: str) -> InputError:
        if not self.first_rows:
            return InputError(f"{self.path} is empty, and so has no column '{key}'.")
        return missing_column(self.path, key, max((row.names for row in self.first_rows), key=len))

    def usual_width(self, separator: str) -> int:
        widths = Counter(filled_width(row.names) for row in self.sample(separator))
        return max(widths, key=lambda width: (widths[width], width), default=0)

    @cached_property
    def separator(self) -> str | None:
        """The first that splits most rows. A comma beside another may be a decimal mark."""
        if SPACES_AND_A_COMMA.search("".join(self.head[:500])) and self.usual_width(" ") == 3:
            return " "
        return next((sign for sign in "\t;|, " if self.usual_width(sign) > 1), None)

    def sheet(self, header: Header) -> Sheet:
        return self.grid(header.separator, len(header.names)).under(header)

    def grid(self, separator: str, width: int) -> Grid:
        places = [defaultdict[str, int](count().__next__) for _ in range(width)]
        codes, overflow = [array("i") for _ in range(width)], {}
        for first, rows in self.chunks(separator):
            if {*map(len, rows)} != {width}:
                for number, row in enumerate(rows, first):
                    if beyond := [cell for cell in row[width:] if cell.strip()]:
                        overflow[number] = beyond[0].strip()
                    row[:] = row[:width] + [""] * (width - len(row))
            for place, column, cells in zip(places, codes, zip(*rows)):
                column.extend(map(place.__getitem__, cells))
        columns = [
            Column(str(number), list(place), np.array(column, np.int32))
            for number, place, column in zip(count(1), places, codes)
        ]
        sheet = Sheet.of(self.path, columns, np.arange(1, len(codes[0]) + 1))
        if b'"' in self.content:
            check_quotes(sheet, separator)
        sheet.columns = {
            k: c.mapped(tidy) if c.has(r"[^\0!-~]") else c for k, c in sheet.columns.items()
        }
        is_filled = np.isin(sheet.rows, list(overflow))
        for cleaned in sheet.columns.values():
            if not is_filled.all():
                is_filled |= cleaned.where(bool)
        return Grid(sheet if is_filled.all() else sheet.take(is_filled), overflow)

    def chunks(self, separator: str) -> Iterator[tuple[int, list[list[str]]]]:
        """Yield the rows in groups, each with the number of its first."""
        reader = csv.reader(as_text(self.content), delimiter=separator, skipinitialspace=True)
        with naming_failure(self.path):
            for first in count(1, CHUNK):
                rows: list[list[str]] = []
                try:
                    rows.extend(islice(reader, CHUNK))
                except csv.Error as error:
                    if "field limit" in str(error):
                        raise unclosed_quote(self.path, first + len(rows)) from None
                    raise
                if not rows:
                    return
                yield first, rows


def tidy(cell: str) -> str:
    cell = cell.strip()
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


def filled_width(row: Sequence[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def is_remark(row: Sequence[str], separator: str) -> bool:
    """Tell whether a row is a comment that cannot be data, as "# edges" is and "#tag" is not."""
    is_bare = re.fullmatch(COMMENT_MARK, row[0]) and (separator == " " or filled_width(row) == 1)
    return bool(is_bare or REMARK.match(row[0]))


def check_quotes(sheet: Sheet, separator: str) -> None:
    """Refuse a quoted cell that has swallowed rows. One of several lines of prose may stay."""

    @cache
    def is_numeric(place: int) -> bool:
        return 2 * sheet[str(place + 1)].where(STARTS_A_NUMBER.match).sum() > len(sheet)

    def is_row(line: str) -> bool:
        cells = line.split(separator)[: len(sheet.columns)]
        numbers = [cell for place, cell in enumerate(cells) if is_numeric(place)]
        if len(cells) > 1 and numbers:
            return all(STARTS_A_NUMBER.match(cell) or not cell for cell in numbers)
        return len(cells) == len(sheet.columns)

    def has_rows(cell: str) -> bool:
        lines = [line for line in cell.split("\n")[1:] if line.strip()]
        is_long = len(lines) > 2 and all(separator in line for line in lines) and separator != " "
        is_open = len(lines) > 0 and cell.endswith("\n")
        return is_long or is_open or 2 * sum(map(is_row, lines)) > len(lines)

    for column in sheet.columns.values():
        if column.has("\n") and (found := column.where(has_rows)).any():
            raise unclosed_quote(sheet.path, sheet.rows[found.argmax()])


def unclosed_quote(path: Path, row: int) -> InputError:
    return InputError(
        f'{path}, row {row}: a quote (") opens a cell and is not closed in that row, so the rows '
        "below would be lost in it. Close the quote, or remove it."
    )
