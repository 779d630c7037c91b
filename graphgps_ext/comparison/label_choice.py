"""Working out the labels and the task. In place of a guess, the user is asked for a flag."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_ext.comparison.request import Request
from graphgps_ext.datasets.user_files import Columns
from graphgps_ext.datasets.user_files.meaning.cells import (
    CellReader,
    check_is_no_amount,
    is_missing,
    is_text,
)
from graphgps_ext.datasets.user_files.meaning.labels import are_spread_out, classes_or_amounts
from graphgps_ext.datasets.user_files.meaning.screening import NAMES, why_meaningless
from graphgps_ext.datasets.user_files.parsing.counters import FEWEST_ROWS, is_whole
from graphgps_ext.datasets.user_files.parsing.parsed import Molecules, Tables
from graphgps_ext.datasets.user_files.parsing.sheet import Column, Sheet
from graphgps_ext.errors import InputError, listing, suggestion
from graphgps_ext.pipeline.labels import check_no_signs

CLASS_NAMES = ("label", "class")
LABEL_NAMES = (*CLASS_NAMES, "y", "target")
FEW_CLASSES = 20
WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?[^\W\d][\w/]{0,5}")
FOR_CLASSES = "For classes, give --task classification."
NO_LABELS = (
    "For an edge list, give a table of labels in --nodes, or predict its links with --task link. "
    "For molecules, call their column smiles, or give --smiles COLUMN."
)


class Labels(NamedTuple):
    level: str
    task: str
    names: list[str]


def choose_labels(opened: Any, request: Request, columns: Columns) -> Labels:
    if not isinstance(opened, (Tables, Molecules)):
        return graph_labels(opened, request)
    sheets = opened.label_sheets
    if request.level is not None:
        if request.level not in sheets:
            raise InputError(f"{request.data} has no table of {request.level}s. Drop --level.")
        sheets = {request.level: sheets[request.level]}
    taken = {columns.id, columns.split, *columns.ignore}
    offered = {level: [n for n in sheet.names if n not in taken] for level, sheet in sheets.items()}
    if request.labels or "dataset.columns.label" in request.settings:
        names = list(dict.fromkeys(columns.label))
    else:
        places = {name: sheets[level] for level in offered for name in offered[level]}
        names = usual_labels(places, opened, request.data)
    levels = [level for level in sheets if {*names} <= {*offered[level]}]
    if len(levels) > 1:
        raise InputError(f"Both nodes and graphs have '{names[0]}'. Give --level node or graph.")
    if not levels:
        known = [name for columns in offered.values() for name in columns]
        if not (absent := [name for name in names if name not in known]):
            raise InputError("--label must name columns of one table.")
        hint = suggestion(absent[0], known) if known else NO_LABELS
        raise InputError(f"{request.data} has no column '{absent[0]}' for --label. {hint}")
    return Labels(
        levels[0], request.task or column_task(CellReader(sheets[levels[0]], columns), names), names
    )


def usual_labels(places: dict[str, Sheet], opened: Tables | Molecules, data: str) -> list[str]:
    """Choose among some columns, each given with its sheet, if only one choice is plausible."""
    if not places:
        raise InputError(f"{data} has no labels. {NO_LABELS}")
    reasons = {n: why_meaningless(sheet, sheet[n], opened.drawing) for n, sheet in places.items()}
    named = [
        name
        for name, sheet in places.items()
        # Gephi's Label is a name, and a y beside an x is a coordinate.
        if name in LABEL_NAMES and reasons[name] != NAMES and not (name == "y" and "x" in sheet)
    ]
    if len(named) == 1:
        return named
    usable = {name: sheet[name] for name, sheet in places.items() if not reasons[name]}
    usable = {
        name: column for name, column in usable.items() if len(column.values) > 1 and filled(column)
    }
    if len(usable) == 1 and not may_be_ids(*usable.values()):
        return [*usable]
    numeric = [name for name, column in usable.items() if not is_text(column)]
    are_flags = all(filled(usable[name]) <= {"0", "1"} for name in numeric)
    if isinstance(opened, Molecules) and len(numeric) > 1 and are_flags:
        return numeric
    path = next(iter(places.values())).path
    if not any(map(len, places.values())):
        raise InputError(f"{path} has no rows below its header.")
    raise InputError(f"Name what to predict with --label. {path} has: {listing([*places], 30)}.")


def filled(column: Column) -> set[str]:
    return {value for value in column.as_words().values if not is_missing(value)}


def may_be_ids(column: Column) -> bool:
    return len(column.values) == len(column) >= FEWEST_ROWS and is_whole(column)


def column_task(cells: CellReader, names: list[str]) -> str:
    title, column = f"'{names[0]}'", cells.sheet[names[0]]
    if len(names) == 1 and is_text(column):
        check_is_no_amount(cells.sheet, column, FOR_CLASSES)
        if all(map(WITH_UNIT.fullmatch, filled(column))) and len(filled(column)) > 4:
            remedy = f"For amounts, delete the units. {FOR_CLASSES}"
            cells.sheet.refuse(column, column.where(bool), "looks like an amount", remedy)
        keys = cells.categories(names[0])
        count = len({*keys.values} - {""})
        if count > max(keys.where(bool).sum() / 2, 2):
            raise InputError(f"Most values of {title} occur once. Name other classes with --label.")
        check_varies(count, title)
        return "classification"
    numbers = cells.numbers(names, "Several labels must all be numbers." * (len(names) > 1))
    return numeric_task(numbers, title, FEW_CLASSES * (names[0] in CLASS_NAMES), any_two=True)


def graph_labels(graphs: Sequence[Data], request: Request) -> Labels:
    if request.labels:
        raise InputError(f"{request.data} has its labels in y, and no columns. Drop --label.")
    if graphs[0].y is None:
        raise InputError(f"{request.data} has no labels y. For one graph, try --task link.")
    fits_nodes = all(len(graph.y) == graph.num_nodes for graph in graphs)
    level = request.level or ("node" if fits_nodes else "graph")
    rows = [graph.y.reshape(len(graph.y) if level == "node" else 1, -1) for graph in graphs]
    if len({part.size(1) for part in rows}) > 1:
        raise InputError(f"The labels y of {request.data} fit neither its nodes nor its graphs.")
    labels = torch.cat(rows)
    numbers, is_coded = labels.double().numpy(), not labels.is_floating_point()
    if request.task != "regression":
        check_no_signs(np.unique(numbers[~np.isnan(numbers)]))
    if numbers.shape[1] == 1 and (is_coded or request.task == "classification"):
        numbers[numbers == -1] = np.nan
    return Labels(level, request.task or numeric_task(numbers, "y", 1000 * is_coded), [])


def numeric_task(numbers: np.ndarray, title: str, most_classes: int, any_two: bool = False) -> str:
    """Choose the task for labels that are numbers.

    Whole numbers are classes up to `most_classes`, which their name or type vouches for.
    """
    values, is_single = np.unique(numbers[~np.isnan(numbers)]), numbers.shape[1] == 1
    check_varies(len(values), title)
    if set(values) == {0, 1}:
        return "classification" if is_single else "multilabel"
    if (values % 1).any():
        return "regression"
    are_few = len(values) <= max(most_classes, 2 * any_two) and (any_two or values[0] >= 0)
    hardly_repeat = len(values) > max(FEW_CLASSES, len(numbers) / 2)
    if is_single and are_few and not (are_spread_out(values) or hardly_repeat):
        return "classification"
    if len(values) > FEW_CLASSES and not (is_single and most_classes):
        return "regression"
    raise classes_or_amounts(values, title)


def check_varies(count: int, title: str) -> None:
    if count < 2:
        raise InputError(f"The label {title} has {count} different values, so nothing to learn.")
