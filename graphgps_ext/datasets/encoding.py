"""From the columns of nodes or edges to a network's input, by what the training rows show."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from graphgps_ext.errors import InputError, listing

MOST_CATEGORIES = 100
MOST_CELLS = 1_000_000_000
Categories = Mapping[str, list[str]]  # For the columns that hold codes, each code's category.


@dataclass
class Encoding:
    """How columns become a network's inputs. Its fields are plain values, stored with a run.

    The output has the numbers, a flag for each of `flagged`, and a column for each of `kinds`. A
    category that is not among them has only zeros, as the rare ones have in training.
    """

    names: list[str]
    kinds: dict[str, list[str]]
    flagged: list[str]
    # Of each column of numbers:
    means: list[float]
    scales: list[float]  # 0 for one that stays as it is

    @classmethod
    def fit(cls, rows: Tensor, names: list[str], categories: Categories, scales: bool) -> Encoding:
        kinds = {}
        for name, known in categories.items():
            counts = rows[:, names.index(name)].long().bincount(minlength=len(known))
            commonest = counts.argsort(descending=True, stable=True)[:MOST_CATEGORIES].tolist()
            kinds[name] = sorted(known[code] for code in commonest if counts[code] > 1)
        numeric = [place for place, name in enumerate(names) if name not in categories]
        numbers = rows[:, numeric].double()
        gaps, (mean, spread) = numbers.isnan(), mean_and_spread(numbers)
        is_binary = ((numbers == 0) | (numbers == 1) | gaps).all(0)  # Sparse ones stay sparse.
        flagged = [names[place] for place, gap in zip(numeric, gaps.any(0).tolist()) if gap]
        return cls(names, kinds, flagged, mean.tolist(), (spread * ~is_binary * scales).tolist())

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.names if name not in self.kinds]

    @property
    def width(self) -> int:
        return len(self.means) + len(self.flagged) + sum(map(len, self.kinds.values()))

    def apply(self, rows: Tensor, categories: Categories) -> Tensor:
        if rows.size(1) != len(self.names) or categories.keys() != self.kinds.keys():
            raise InputError(
                f"The model was trained on {len(self.names)} columns, {len(self.kinds)} of them "
                f"categories, but these graphs have {rows.size(1)} and {len(categories)}."
            )
        if len(rows) * self.width > MOST_CELLS:
            raise InputError(
                f"{len(rows):,} rows of {self.width:,} features are past the limit of "
                f"{MOST_CELLS:,} numbers. List some columns in dataset.columns.ignore."
            )
        place = {name: number for number, name in enumerate(self.names)}
        numbers = rows[:, [place[name] for name in self.numeric]].float()
        mean, scale = torch.tensor(self.means), torch.tensor(self.scales)
        numbers = torch.where(numbers.isnan(), mean, numbers)
        parts = [torch.where(scale > 0, (numbers - mean) / scale, numbers)]
        parts.append(rows[:, [place[name] for name in self.flagged]].isnan())
        for name, kinds in self.kinds.items():
            column_of_code = torch.tensor(pd.Index(kinds).get_indexer(categories[name]))
            parts.append(
                column_of_code[rows[:, place[name]].long(), None] == torch.arange(len(kinds))
            )
        return torch.cat([part.float() for part in parts], dim=1)

    def description(self) -> str:
        groups = {
            "standardised": [name for name, scale in zip(self.numeric, self.scales) if scale],
            "as they are": [name for name, scale in zip(self.numeric, self.scales) if not scale],
            "as categories": [
                f"{name} ({len(kinds)})" for name, kinds in self.kinds.items() if kinds
            ],
            "with gaps filled and flagged": self.flagged,
            "not used, since no value repeats": [n for n, kinds in self.kinds.items() if not kinds],
        }
        groups[f"with only the {MOST_CATEGORIES} commonest categories"] = [
            name for name, kinds in self.kinds.items() if len(kinds) == MOST_CATEGORIES
        ]
        return "; ".join(f"{listing(names, 40)} {how}" for how, names in groups.items() if names)


def mean_and_spread(numbers: Tensor) -> tuple[Tensor, Tensor]:
    """Return each column's mean and deviation, without gaps. A constant one has the spread 1."""
    mean = numbers.nanmean(0).nan_to_num(0)
    spread = (numbers - mean).square().nanmean(0).sqrt()
    return mean, torch.where(spread > 1e-7 * mean.abs(), spread, torch.ones_like(spread))
