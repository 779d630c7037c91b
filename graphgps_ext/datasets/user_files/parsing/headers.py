"""Telling comments and the header from the data, in a list whose columns may have no names."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from graphgps_ext.datasets.user_files.parsing.text import (
    COMMENT_MARK,
    MOST_TITLE_ROWS,
    Grid,
    Header,
    filled_width,
    is_remark,
)
from graphgps_ext.errors import InputError, listing

MARKED = re.compile(COMMENT_MARK)
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]\d+)?")


def find_comments(
    grid: Grid, separator: str, ids: Collection[str], id_places: Sequence[int], screens: bool
) -> np.ndarray:
    """Return a mask of the comments. A row such as "#tag,word" is data if its ids are known.

    Args:
        grid, separator: The file.
        ids: Those that another file lists.
        id_places: The numbers of the columns that hold ids.
        screens: If False, the first character alone decides.
    """
    columns = list(grid.sheet.columns.values())
    if not screens:
        return columns[0].where(lambda cell: cell.startswith(("#", "%")))
    is_comment = columns[0].where(MARKED.match)
    if not is_comment.any():
        return is_comment
    unmarked = {*ids}.union(*(columns[place].take(~is_comment).values for place in id_places))
    has_marked_ids = 2 * is_comment.sum() > len(is_comment) or any(map(MARKED.match, unmarked))
    for place in is_comment.nonzero()[0].tolist():
        row = grid.record(place)
        others = [row[number] for number in id_places if number]
        if is_remark(row, separator) or grid.sheet.rows[place] in grid.overflow:
            continue
        is_crossed_out = MARKED.sub("", row[0], count=1) in unmarked and not has_marked_ids
        is_known = row[0] in unmarked or (others and {*others} <= unmarked and not is_crossed_out)
        is_comment[place] = not (is_known or (has_marked_ids and filled_width(row) > 1))
    return is_comment


def comment_notes(grid: Grid, header: Header, is_comment: np.ndarray) -> list[str]:
    """Account for the rows that are neither the header nor data."""
    rows = grid.sheet.rows
    skipped = rows[is_comment | (rows < header.row)].tolist()
    if not skipped:
        return []
    return [f"Rows of {grid.sheet.path.name} that are titles or comments: {listing(skipped)}."]


def find_header(
    grid: Grid,
    separator: str,
    is_comment: np.ndarray,
    is_data: Callable[[list[str]], bool],
    usual: list[str],
) -> Header:
    """Find the row before the data. Without one, the columns get the `usual` names."""
    width = len(grid.sheet.columns)
    headers: list[Header] = []
    for place in (~is_comment).nonzero()[0][: MOST_TITLE_ROWS + 2].tolist():
        row, number = grid.record(place), int(grid.sheet.rows[place])
        is_long = number in grid.overflow
        if filled_width(row) > 1 and is_data(row):
            if len(headers) > 1:
                break
            # Of several further columns, none can be taken for the usual last one.
            numbered = [f"column {n}" for n in range(len(usual), width + 1)]
            names = usual[:width] if width <= len(usual) else [*usual[:-1], *numbered]
            return headers[0] if headers else Header(separator, number - 1, names)
        if filled_width(row) == width and not is_long:
            headers.append(Header(separator, number, [cell.lower() for cell in row]))
    raise InputError(
        f"It is not clear where the data of {grid.sheet.path} starts. Give it the header row "
        f"'{','.join(usual[:2])}', or name its columns in dataset.columns. A column of "
        "molecules must be called smiles."
    )
