"""Recognising the columns that say nothing true about a row, and may yet show its label."""

from __future__ import annotations

import re
from collections.abc import Set

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.meaning.cells import is_missing, is_text
from graphgps_ext.datasets.user_files.parsing.counters import (
    FEWEST_ROWS,
    ROW_NUMBERS,
    is_counter,
    is_whole,
)
from graphgps_ext.datasets.user_files.parsing.parsed import Tables
from graphgps_ext.datasets.user_files.parsing.sheet import ID, Column, Sheet
from graphgps_ext.datasets.user_files.parsing.text import UNNAMED

ALWAYS_IDS = ("id", "suid", "osmid", "uuid", "guid", "cid", "sid", "cas")
ID_NAME = re.compile(r"(.*[ _.:-])?(ids?|key|no\.?|nr\.?)|id[ _.:-].*")
RUN_IN_ID = re.compile(r"(?!.*(ac|lip|gr|br|sol|qu|flu|val|hum|rig|pa|ster?o)id$).*id")  # not acid
WITH_COLOURS = {"r", "g", "b", "a", "x", "y", "z", "size"}  # as Gephi saves them
COLOUR = re.compile(r"(?i)#[\da-f]{6}([\da-f]{2})?|rgba?\(.*\)")
STRUCTURED = re.compile(
    r"\[.*\]|\{.*\}|\(.*,.*\)|(MULTI)?(POINT|LINESTRING|POLYGON)[ Z]*\(.*", re.S
)
MOST_PALETTE_COLOURS = 20
# The reasons that the user can overrule.
ROLE, DRAWN, COUNTING, IDS, NAMES = REASONS = (
    "they have the name of a role",
    "they say how the network is drawn",
    "they number the rows",
    "they are ids",
    "they are names, which hardly repeat",
)


def why_unused(sheet: Sheet, name: str, columns: Columns, tables: Tables) -> str:
    """Say why a column of one of `tables` is no feature, or return "" if it is one."""
    roles = {columns.source, columns.target, columns.graph, columns.split}
    if name in columns.ignore:
        return "dataset.columns.ignore lists them"
    if not columns.screens:
        roles = {columns.id, *roles, *columns.label} if tables.has_usual_names else set()
        roles |= {columns.id, *[columns.split] * (sheet is not tables.edges)}
        return COUNTING if name == UNNAMED else ROLE * (name in roles)
    if name in (*columns.keep, *columns.categorical):
        return ""
    if name in roles:
        return ROLE
    return why_meaningless(sheet, sheet[name], tables.drawing)


def why_meaningless(sheet: Sheet, column: Column, drawing: Set[str]) -> str:
    """Say why a column is unlikely to be a feature or a label, or return "" if it may be."""
    if is_drawn(sheet, column.name, drawing):
        return DRAWN
    filled = [value for value in column.values if not is_missing(value)]
    rows = (~column.where(is_missing)).sum()
    is_numbered = is_whole(words := column.as_words())
    if not filled:
        return "they are empty"
    if (
        column.name != "id"
        and is_numbered
        and (ROW_NUMBERS.fullmatch(column.name) or is_counter(words))
    ):
        return COUNTING
    if any(map(STRUCTURED.fullmatch, filled)) and not are_symbols_in_brackets(filled):
        return "they hold lists or shapes"
    is_named = is_code(column) or (RUN_IN_ID.fullmatch(column.name) and is_numbered)
    is_copy = ID in sheet and words.values == sheet[ID].values
    is_copy &= rows >= FEWEST_ROWS or column.name in ("label", "name")
    if column.name in ALWAYS_IDS or is_copy or (is_named and 2 * len(filled) > rows):
        return IDS
    if rows >= FEWEST_ROWS and len(filled) > 0.9 * rows and is_text(column):
        return NAMES
    return ""


def are_symbols_in_brackets(values: list[str]) -> bool:
    """Tell values such as [Na+] or [mask] from lists, which have a comma or several numbers."""
    return not any(
        re.search(r"[,:]|\d\s+[-\d]", value) for value in filter(STRUCTURED.fullmatch, values)
    )


def is_drawn(sheet: Sheet, name: str, drawing: Set[str]) -> bool:
    if name in drawing:
        return True
    if name in WITH_COLOURS and all(
        part in sheet and is_whole(sheet[part].as_words()) for part in "rgb"
    ):
        # In a plain table, many different colours are likelier to be measured, as a pixel's are.
        colours = {*zip(*(sheet[part].codes.tolist() for part in "rgb"))}
        return bool(drawing) or (name in "rgb" and len(colours) <= MOST_PALETTE_COLOURS)
    filled = [value for value in sheet[name].values if value]
    return bool(filled) and all(map(COLOUR.fullmatch, filled))


def is_code(column: Column) -> bool:
    """Tell whether a column that is used names groups, as community_id does, and is no amount."""
    has_fractions = column.has(r"(^|\0)-?\d*[.,]\d*[1-9]\d*(\0|$)")
    return bool(ID_NAME.fullmatch(column.name)) and not has_fractions
