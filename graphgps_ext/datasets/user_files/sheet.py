"""A table of text cells, whatever file it came from. Errors name the row and the column."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from graphgps_ext.errors import InputError, suggestion

MISSING = ("", "na", "n/a", "#n/a", "nan", "null")


class Sheet:
    """Columns have lower-case names. The index is what errors call each row, after `unit`."""

    def __init__(self, path: Path, cells: pd.DataFrame, unit: str = "row") -> None:
        if len(repeated := cells.columns[cells.columns.duplicated()]):
            raise InputError(f"{path} has two columns named '{repeated[0]}'.")
        self.path, self.cells, self.unit = path, cells, unit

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
            place = f"{self.path}, {self.unit} {found.index[0]}{column}"
            raise InputError(f"{place}: {value} {problem}. {remedy}".rstrip())

    def missing_column(self, name: str, present: Sequence[str]) -> InputError:
        return missing_column(self.path, name, present)


def missing_column(path: Path, name: str, present: Sequence[str]) -> InputError:
    hint = suggestion(name, present).replace("Choose from", "It has") if present else ""
    return InputError(f"{path} has no column '{name}'. {hint} Other names go in dataset.columns.")


def matching(cells: pd.Series, pattern: str) -> pd.Series:
    return cells[cells.str.fullmatch(pattern, case=False).astype(bool)]


def given(cells: pd.Series) -> pd.Series:
    return cells[~cells.str.lower().isin(MISSING)]
