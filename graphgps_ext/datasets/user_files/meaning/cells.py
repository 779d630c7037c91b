"""Reading the cells of a column as numbers or as categories."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.parsing.sheet import Column, Sheet
from graphgps_ext.errors import listing

MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
WORDS = ("Na", "Nan", "Null")  # Among text, these spellings are values, as sodium is.
BOUND = re.compile(r"(?:[<>]=?|[≤≥])\s*(?=[-+−.]*\d[-+\d.,eE]*$)")
# Wider than what is read, so that $5 or 12% is refused, and does not become a category.
NUMBER_LIKE = re.compile(
    r"(?i)true|false|[-+−–($€£ ]*(inf|[.,]?\d[\d.,'\s]*(e[-+−]?\d+)?)[%$€£) ]*"
)
WITH_COMMA = re.compile(r"(?i)[-+]?\d*,\d+(e[-+]?\d+)?")
WITH_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
WITH_POINT = re.compile(r"[-+\d]*\.\d.*")
FEWEST_AMOUNTS = 8
ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"}, {"no", "ok"})  # short, but no symbols
HOW_TO_READ_BOUNDS = (
    "Give --bounds value to take each bound for the number, or --bounds drop to leave it out "
    "(dataset.columns.bounds). For classes, give --task classification."
)


def is_missing(value: str) -> bool:
    return len(value) < 5 and value.lower() in MISSING


def plain_numbers(column: Column) -> np.ndarray | None:
    """Read a column's values at once, if each is empty or what Python takes for a number."""
    try:
        numbers = np.array([value or "nan" for value in column.values], float)
    except ValueError:
        return None
    return None if column.has("_") else numbers


def is_text(column: Column) -> bool:
    """Tell text from numbers. Among mostly numbers, a word is likelier to be a mistake."""
    if plain_numbers(column) is not None:
        return False
    numbers = column.where(NUMBER_LIKE.fullmatch).sum()
    numbers += column.where(BOUND.match).sum() if numbers else 0
    return 2 * numbers < (~column.where(is_missing)).sum()


def check_is_no_amount(sheet: Sheet, column: Column, remedy: str) -> None:
    """Refuse text that is many different numbers, beside a word or two that stand for none."""
    words = [v for v in column.values if not NUMBER_LIKE.fullmatch(v) and not is_missing(v)]
    if len(words) <= 2 and len(column.values) - len(words) >= FEWEST_AMOUNTS:
        remedy = f"If it stands for a missing one, empty those cells. {remedy}"
        sheet.refuse(column, column.where(words.__contains__), "is no number", remedy)


@dataclass
class CellReader:
    """Reads the columns of a sheet, and notes each value that it does not take as it stands."""

    sheet: Sheet
    columns: Columns
    notes: list[str] = field(default_factory=list)

    def numbers(self, names: Sequence[str], remedy: str, gaps: bool = True) -> np.ndarray:
        """Return [rows, names], with NaN for the missing values that `gaps` allows."""
        plain = {name: plain_numbers(self.sheet[name]) for name in names}
        spelt = {name: self.respelt(self.sheet[name]) for name in names if plain[name] is None}
        has_commas = self.has_decimal_commas(
            [spelt.get(name, self.sheet[name]) for name in names], [*spelt.values()]
        )
        table = np.empty((len(self.sheet), len(names)), np.float32)
        for place, name in enumerate(names):
            column, values = spelt.get(name, self.sheet[name]), plain[name]
            if values is None:
                values = np.array([number(value, has_commas) for value in column.values])
            numbers = values[column.codes]
            if not (is_usable := np.abs(numbers) <= np.finfo(np.float32).max).all():
                is_infinite = np.isinf(numbers) & column.where(lambda value: "inf" in value.lower())
                is_gap = (column.where(is_missing) | is_infinite) & gaps
                self.sheet.refuse(self.sheet[name], ~(is_usable | is_gap), "is no number", remedy)
                self.note(is_infinite, f"Infinite values of '{name}' count as missing")
            table[:, place] = np.where(is_usable, numbers, np.nan)
            if loses_its_spread(numbers[is_usable]):
                self.columns.doubt(
                    f"{self.sheet.path}: the numbers in '{name}' differ only past their seventh "
                    "digit, which training cannot see. Subtract a constant from them."
                )
        return table

    def respelt(self, column: Column) -> Column:
        """Settle bounds such as <0.1, and respell minus signs and truth values for Python."""
        is_bound, choice = column.where(BOUND.match), self.columns.bounds
        if choice is None:
            problem = f"is a bound, not a number; the column has {is_bound.sum():,} of them"
            self.sheet.refuse(column, is_bound, problem, HOW_TO_READ_BOUNDS)
        fate = "count as missing" if choice == "drop" else "are taken for their numbers"
        self.note(is_bound, f"Bounds in '{column.name}' {fate}")

        def respell(value: str) -> str:
            if bound := BOUND.match(value):
                value = "" if choice == "drop" else value[bound.end() :]
            return {"true": "1", "false": "0"}.get(value.lower()) or re.sub("[−–]", "-", value)

        return column.mapped(respell)

    def has_decimal_commas(self, every: Sequence[Column], unusual: Sequence[Column]) -> bool:
        """Tell whether commas are decimal marks: one groups no thousands, and none has a point."""
        commas = [
            value for column in unusual for value in filter(WITH_COMMA.fullmatch, column.values)
        ]
        if commas:
            doubtful = WITH_COMMA if all(map(WITH_THOUSANDS.fullmatch, commas)) else WITH_POINT
            remedy = "Write decimal points, and no thousands separators."
            for column in every:
                self.sheet.refuse(
                    column, column.where(doubtful.fullmatch), "is ambiguous in this table", remedy
                )
        return bool(commas)

    def categories(self, name: str, is_exact: bool | None = None) -> Column:
        """Return a column with one key for each category, and "" for the missing values.

        Args:
            name: The column.
            is_exact: Whether letter case counts. By default it does for symbols such as C and c.
        """
        column = self.sheet[name].as_words()
        if name in self.columns.keep:
            return column
        words = WORDS if self.columns.screens else ()
        absent = [
            value for value in column.values if value and is_missing(value) and value not in words
        ]
        if absent and is_text(column):
            remedy = f"--keep {name} (dataset.columns.keep) makes it a value"
            self.note(
                column.where(absent.__contains__),
                f"'{absent[0]}' in '{name}' counts as missing",
                remedy,
            )
        column = column.mapped(lambda value: "" if value in absent else value)
        spellings = defaultdict(list)
        for value in column.values:
            spellings[folded(value)].append(value)
        merged = ["/".join(values) for values in spellings.values() if len(values) > 1]
        if is_exact is None:
            is_exact = bool(merged) and self.columns.screens and are_symbols({*spellings} - {""})
        if merged:
            how = "are different values" if is_exact else f"are one value, unless --keep {name}"
            self.notes.append(f"These spellings in '{name}' {how}: {listing(merged)}.")
        return column if is_exact else column.mapped(folded)

    def note(self, rows: np.ndarray, what: str, remedy: str = "") -> None:
        if rows.any():
            units = self.sheet.unit + "s" * int(rows.sum() > 1)
            where = f"{units} {listing(self.sheet.rows[rows].tolist(), 3)}"
            self.notes.append(f"{what}, in {where}." + f" {remedy}." * bool(remedy))


def loses_its_spread(numbers: np.ndarray) -> bool:
    """Tell whether rounding to float32 changes some numbers by over 1% of their spread."""
    error = np.abs(numbers.astype(np.float32) - numbers).max(initial=0)
    return bool(error > 1e-3 and error > 0.01 * numbers.std() > 0)


def number(text: str, has_commas: bool) -> float:
    try:
        return np.nan if "_" in text else float(text.replace(",", ".") if has_commas else text)
    except ValueError:
        return np.nan


def folded(value: str) -> str:
    return unicodedata.normalize("NFKC", value).lower()


def are_symbols(keys: set[str]) -> bool:
    return max(map(len, keys)) <= 2 and not any(keys <= answers for answers in ANSWERS)
