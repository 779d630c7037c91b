"""Recognising the columns that only number the rows."""

import re

from graphgps_ext.datasets.user_files.parsing.sheet import Column

ROW_NUMBERS = re.compile(
    r"unnamed(: [\d.]+)?|index|idx|level_0|row([ _]?(number|no|id))?|#|id|edge[ _]?id"
)
FEWEST_ROWS = 10  # from which a pattern in a column is taken for no accident


def is_whole(column: Column) -> bool:
    return all(not value or (value.isdecimal() and value.isascii()) for value in column.values)


def is_counter(column: Column) -> bool:
    """Tell whether the filled cells are all the whole numbers from 0 or 1 on, in any order."""
    filled = [value for value in column.values if value]
    if len(filled) < FEWEST_ROWS or not is_whole(column) or len(filled) < column.where(bool).sum():
        return False
    numbers = list(map(int, filled))
    return min(numbers) <= 1 and max(numbers) - min(numbers) + 1 == len(numbers)
