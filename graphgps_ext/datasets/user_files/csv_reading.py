"""One CSV file, as people save them. Errors name its row as a spreadsheet numbers it."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from graphgps_ext.errors import InputError, suggestion

SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 20
MOST_BYTES = 200_000_000
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")


class Sheet:
    """Cells as text, under lower-case column names. The header is the first row that has `key`."""

    def __init__(self, path: Path, key: str) -> None:
        self.path = path
        text = read_text(path)
        try:
            self.separator, skipped, header = self.find_header(text, key)
            records = list(records_of(text, self.separator))[skipped + 1 :]
        except csv.Error as error:
            raise InputError(f"{path} is no CSV file: {error}.") from None
        width = max(map(len, [header, *records]))
        rows = [[*map(str.strip, record), *[""] * (width - len(record))] for record in records]
        numbers = range(skipped + 2, skipped + 2 + len(rows))
        cells = pd.DataFrame(rows, numbers, range(width), dtype=object)
        self.cells = self.named(cells[(cells != "").any(axis=1)], header)

    def find_header(self, text: str, key: str) -> tuple[str, int, list[str]]:
        candidates = [
            (separator, number, [cell.strip().lower() for cell in row])
            for separator in SEPARATORS
            for number, row in enumerate(
                itertools.islice(records_of(text, separator), MOST_TITLE_ROWS + 1)
            )
        ]
        if headers := [candidate for candidate in candidates if key in candidate[2]]:
            return min(headers, key=lambda header: header[1])
        widest = max((row for _, _, row in candidates), key=len, default=[])
        raise self.missing_column(key, widest)

    def named(self, cells: pd.DataFrame, header: list[str]) -> pd.DataFrame:
        # An unnamed first column is the row counter that pandas and R write.
        for place in cells.columns[1:]:
            if place >= len(header) or not header[place]:
                self.refuse(cells[place], cells[place] != "", "stands in a column without a name")
        names = pd.Series(header)[lambda names: names != ""]
        if len(repeated := names[names.duplicated()]):
            raise InputError(f"{self.path} has two columns named '{repeated.iloc[0]}'.")
        return cells[names.index].set_axis(list(names), axis=1)

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def __getitem__(self, name: str) -> pd.Series:
        if name not in self:
            raise self.missing_column(name, list(self.cells))
        return self.cells[name]

    def ids(self, name: str) -> pd.Series:
        self.refuse(self[name], self[name] == "", "is no id")
        return self.words(name)

    def words(self, name: str) -> pd.Series:
        """Text, in which the 7.0 of a column that once had gaps is 7."""
        return self[name].str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)

    def numbers(self, names: Sequence[str], remedy: str, gaps: bool = False) -> np.ndarray:
        """[rows, names], with NaN for the missing values that `gaps` allows."""
        table = np.empty((len(self), len(names)), np.float32)
        commas = self.has_decimal_commas(names)
        for place, name in enumerate(names):
            text = self[name].str.lower().replace({"true": "1", "false": "0"})
            values = pd.to_numeric(text.str.replace(",", ".") if commas else text, errors="coerce")
            wrong = ~(values.abs() <= np.finfo(np.float32).max)
            self.refuse(self[name], wrong & ~(text.isin(MISSING) & gaps), "is no number", remedy)
            table[:, place] = values
        return table

    def has_decimal_commas(self, names: Sequence[str]) -> bool:
        """They are decimal marks where one cannot separate thousands, and no number has a point."""
        columns = [self[name] for name in names]
        commas = [matching(column, r"[-+]?\d*,\d+(e[-+]?\d+)?") for column in columns]
        if not any(map(len, commas)):
            return False
        certain = any(len(matching(c, r"[-+]?[1-9]\d{0,2},\d{3}")) < len(c) for c in commas)
        remedy = "Write decimal points, and no thousands separators."
        for cells in [matching(c, r"[-+\d]*\.\d.*") for c in columns] if certain else commas:
            self.refuse(cells, cells != "", "is ambiguous in this table", remedy)
        return True

    def refuse(self, cells: pd.Series, wrong: object, problem: str, remedy: str = "") -> None:
        """Raise an error for the first of `cells` that is `wrong`, if there is one."""
        if len(found := cells[wrong]):
            column = f", column '{cells.name}'" if isinstance(cells.name, str) else ""
            value = f"'{found.iloc[0]}'" if found.iloc[0] else "an empty cell"
            message = f"{self.path}, row {found.index[0]}{column}: {value} {problem}. {remedy}"
            raise InputError(message.rstrip())

    def missing_column(self, name: str, present: Sequence[str]) -> InputError:
        hint = suggestion(name, present).replace("Choose from", "It has") if present else ""
        return InputError(
            f"{self.path} has no column '{name}'. {hint} Other names go in dataset.columns."
        )


def matching(cells: pd.Series, pattern: str) -> pd.Series:
    return cells[cells.str.fullmatch(pattern, case=False).astype(bool)]


def records_of(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(
                f"{path} is larger than the {MOST_BYTES // 10**6} MB that a table may have. Save "
                "the graph as an .npz or .pt file."
            )
        return unicodedata.normalize("NFC", path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
