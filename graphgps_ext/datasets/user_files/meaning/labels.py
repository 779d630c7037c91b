"""From a sheet's columns to the labels, and to the split that the data comes with."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from graphgps_ext.datasets.user_files.graphs import Schema, split_name
from graphgps_ext.datasets.user_files.meaning.cells import BOUND, CellReader, is_text
from graphgps_ext.datasets.user_files.parsing.sheet import Sheet
from graphgps_ext.errors import InputError, blaming

FRACTION = re.compile(r"[-−]?\d*[.,]\d+")
CLASS_NUMBER = re.compile(r"\d{1,4}")


def read_labels(cells: CellReader, schema: Schema, names_classes: bool) -> Tensor:
    """Return [rows, labels], with NaN where one is missing, and name them in `schema`.

    Classes that are numbered already keep their numbers, unless `names_classes` closes the gaps.
    """
    columns, sheet = cells.columns, cells.sheet
    schema.labels = names = columns.label
    if not columns.labels_are_classes or len(names) > 1:
        return torch.from_numpy(cells.numbers(names, ""))
    spelt, keys = sheet[names[0]].as_words(), cells.categories(names[0])
    classes = sorted(key for key in keys.values if key)
    if not (has_bounds := any(map(BOUND.match, classes))):
        remedy = "For numbers, set dataset.task_type regression."
        sheet.refuse(spelt, spelt.where(FRACTION.fullmatch), "is no class", remedy)
    if not columns.states_task and columns.screens and not is_text(spelt):
        if has_bounds:
            raise InputError(
                f"The label '{names[0]}' has bounds beside numbers. Set dataset.task_type to "
                "classification, or to regression with dataset.columns.bounds value or drop."
            )
        check_are_classes(
            np.array([float(key) for key in classes if key.isdecimal()]), f"'{names[0]}'"
        )
    if all(map(CLASS_NUMBER.fullmatch, classes)):
        numbers = {float(key) for key in classes}
        if not names_classes or len(numbers) == max(numbers, default=-1) + 1:
            return coded([float(key or "nan") for key in keys.values], keys.codes)
    # The first spelling of a class stands for those that differ from it in letter case.
    first = dict(zip(keys.values, np.unique(keys.codes, return_index=True)[1].tolist()))
    schema.classes = [spelt[first[key]] for key in classes]
    places = {key: float(place) for place, key in enumerate(classes)}
    return coded([places.get(key, np.nan) for key in keys.values], keys.codes)


def coded(numbers: Sequence[float], codes: np.ndarray) -> Tensor:
    return torch.from_numpy(np.array(numbers, np.float32)[codes, None])


def are_spread_out(values: np.ndarray) -> bool:
    """Tell whether some different whole numbers leave gaps, as counts do and classes do not."""
    return len(values) > 2 and np.ptp(values) >= 2 * len(values)


def check_are_classes(values: np.ndarray, title: str) -> None:
    if are_spread_out(values):
        raise classes_or_amounts(values, title)


def classes_or_amounts(values: np.ndarray, title: str) -> InputError:
    return InputError(
        f"The label {title} has {len(values):,} whole numbers from {values.min():g} to "
        f"{values.max():g}, which may be classes or amounts. Give --task classification or "
        "--task regression, or set dataset.task_type."
    )


def read_splits(sheet: Sheet, name: str) -> np.ndarray:
    """Return the name of each row's part, or "" for a row in none."""
    column, meanings = sheet[name], []
    for text, place in zip(column.values, np.unique(column.codes, return_index=True)[1]):
        with blaming(f"{sheet.path}, {sheet.unit} {sheet.rows[place]}, column '{name}'"):
            meanings.append(split_name(text))
    return np.array(meanings)[column.codes]
