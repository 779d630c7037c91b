"""A table of text cells, whatever file it came from. Errors name the row and the column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphgps_ext.errors import InputError, suggestion

# The keys of the columns that parsing has given a role. No header can have them, being upper case.
ID, SOURCE, TARGET, GRAPH, SMILES = ROLES = "ID", "SOURCE", "TARGET", "GRAPH", "SMILES"
SCIENTIFIC = re.compile(r"\d(\.\d+)?[eE]\+\d\d")
WHOLE_WITH_POINT = re.compile(r"-?\d+\.0")


@dataclass
class Column:
    """A column of text. Each distinct value is stored once, which makes long columns cheap."""

    name: str
    values: list[str]  # in the order in which they first occur
    codes: np.ndarray  # for each row, the place of its value

    @classmethod
    def of(cls, name: str, cells: Iterable[str]) -> Column:
        places: dict[str, int] = {}
        codes = np.fromiter((places.setdefault(cell, len(places)) for cell in cells), np.int32)
        return cls(name, list(places), codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, place: int) -> str:
        return self.values[self.codes[place]]

    @property
    def cells(self) -> list[str]:
        return np.array(self.values, object)[self.codes].tolist()

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))

    def where(self, test: Callable[[str], Any]) -> np.ndarray:
        """Return a mask of the rows whose value passes `test`."""
        return np.fromiter(map(bool, map(test, self.values)), bool, len(self.values))[self.codes]

    def mapped(self, change: Callable[[str], str]) -> Column:
        if (values := list(map(change, self.values))) == self.values:
            return self
        merged = Column.of(self.name, values)
        return replace(merged, codes=merged.codes[self.codes])

    def has(self, pattern: str) -> bool:
        """Search all the values at once, which is far quicker than testing each."""
        return re.search(pattern, "\0".join(self.values)) is not None

    def take(self, rows: Any) -> Column:
        codes, used = pd.factorize(self.codes[rows])
        return Column(self.name, [self.values[code] for code in used.tolist()], codes.astype("i4"))

    def as_words(self) -> Column:
        """Turn the 7.0 of a column that once had gaps back into 7."""
        if not self.has(r"\.0"):
            return self
        return self.mapped(lambda value: value[:-2] if WHOLE_WITH_POINT.fullmatch(value) else value)

    def as_ids(self) -> Column:
        """Read the column as ids, writing out the whole numbers that R and NumPy save as 1e+05."""
        words = self.as_words()
        return words.mapped(written_out) if words.has(r"[eE]\+") else words


@dataclass
class Sheet:
    path: Path
    columns: dict[str, Column]  # by their lower-case names, or by their roles
    rows: np.ndarray  # what errors call each row, after `unit`
    unit: str = "row"

    @classmethod
    def of(cls, path: Path, columns: Iterable[Column], rows: Any, unit: str = "row") -> Sheet:
        named: dict[str, Column] = {}
        for column in columns:
            if named.setdefault(column.name, column) is not column:
                raise InputError(f"{path} has two columns named '{column.name}'.")
        return cls(path, named, np.asarray(rows, None if unit == "row" else object), unit)

    @classmethod
    def of_records(
        cls, path: Path, records: Sequence[tuple[Any, Mapping[Any, Any]]], unit: str, *roles: str
    ) -> Sheet:
        """Make a sheet from each row's name and attributes, among which are the `roles`."""
        keys = dict.fromkeys([*roles, *(key for _, cells in records for key in cells)])
        columns = [
            Column.of(
                key if key in roles else str(key).strip().lower(),
                (as_text(cells.get(key)) for _, cells in records),
            )
            for key in keys
        ]
        return cls.of(path, columns, [name for name, _ in records], unit)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, key: str) -> bool:
        return key in self.columns

    def __getitem__(self, key: str) -> Column:
        if key not in self:
            raise missing_column(self.path, key, [c.name for c in self.columns.values()])
        return self.columns[key]

    @property
    def names(self) -> list[str]:
        """The columns that have no role."""
        return [key for key in self.columns if key not in ROLES]

    def take(self, rows: Any) -> Sheet:
        columns = {key: column.take(rows) for key, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])

    def with_ids(self, **names: str) -> Sheet:
        """Give roles to the named columns, each cell of which must be an id."""
        ids = {role: self[name].as_ids() for role, name in names.items()}
        for column in ids.values():
            if "" in column.values:
                self.refuse(column, column.where(lambda value: not value), "is no id")
        others = {key: column for key, column in self.columns.items() if key not in names.values()}
        return replace(self, columns=ids | others)

    def refuse(self, column: Column, is_wrong: np.ndarray, problem: str, remedy: str = "") -> None:
        """Raise an error for the first cell of `column` that is wrong, if there is one."""
        if is_wrong.any():
            place = int(is_wrong.argmax())
            name = f", column '{column.name.lower()}'" * bool(column.name)
            value = f"'{column[place][:80]}'" if column[place] else "an empty cell"
            where = f"{self.path}, {self.unit} {self.rows[place]}{name}"
            raise InputError(f"{where}: {value} {problem}. {remedy}".rstrip())


def written_out(text: str) -> str:
    if not SCIENTIFIC.fullmatch(text):
        return text
    number = Decimal(text)
    is_rounded = number >= 1e11 and number.as_tuple().exponent > 0  # type: ignore[operator]
    return text if is_rounded or number != int(number) else str(int(number))


def as_text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def missing_column(path: Path, name: str, present: Sequence[str]) -> InputError:
    hint = suggestion(name, present).replace("Choose from", "It has") if present else ""
    return InputError(f"{path} has no column '{name}'. {hint} Other names go in dataset.columns.")
