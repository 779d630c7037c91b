"""The options under `posenc_*`: what is computed once, and the modules that embed it."""

from __future__ import annotations

import itertools
import re

import torch
from torch import Tensor
from torch.nn import BatchNorm1d, Identity, Linear, Module, ReLU, Sequential
from torch_geometric.data import Data
from yacs.config import CfgNode

from graphgps_ext.datasets.positional_records import LapPERecipe, RWSERecipe
from graphgps_ext.errors import InputError, check_at_least, check_between, check_built_in
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.transforms.positional import LAPLACIAN_NORMS, VECTOR_NORMS

MOST_COLUMNS = 1000


class LapPE(Module):
    """A sum over the frequencies of MLP(the node's entry, the eigenvalue), with random signs."""

    def __init__(self) -> None:
        super().__init__()
        options = checked_options("LapPE", "deepset")
        self.norm, self.mlp = raw_norm(options, self.recipe().max_freqs), mlp(options, 2)

    @staticmethod
    def recipe() -> LapPERecipe:
        eigen, key = cfg.posenc_LapPE.eigen, "posenc_LapPE.eigen"
        norms = str(eigen.laplacian_norm).lower(), str(eigen.eigvec_norm).lower()
        check_built_in(f"{key}.laplacian_norm", norms[0], LAPLACIAN_NORMS)
        check_built_in(f"{key}.eigvec_norm", norms[1], VECTOR_NORMS)
        check_between(1, MOST_COLUMNS, **{f"{key}.max_freqs": eigen.max_freqs})
        return LapPERecipe(eigen.max_freqs, *norms)

    def forward(self, batch: Data) -> Tensor:
        vectors = batch.EigVecs[:, :, None]
        if self.training:
            vectors = vectors * (2 * torch.randint_like(vectors[:1], 2) - 1)
        pairs = torch.cat([vectors, batch.EigVals], dim=2).nan_to_num(0)
        return self.mlp(self.norm(pairs)).masked_fill(vectors.isnan(), 0).sum(1)


class RWSE(Module):
    def __init__(self) -> None:
        super().__init__()
        options, steps = checked_options("RWSE", "linear", "mlp"), len(self.recipe().times)
        linear = options.model.lower() == "linear"
        self.norm = raw_norm(options, steps)
        self.mlp = Linear(steps, options.dim_pe) if linear else mlp(options, steps)

    @staticmethod
    def recipe() -> RWSERecipe:
        kernel = cfg.posenc_RWSE.kernel
        times = parse_times(kernel.times_func) if kernel.times_func else kernel.times
        allowed = range(MOST_COLUMNS + 1)
        if not times or not all(type(time) is int and time in allowed for time in times):
            raise InputError(
                f"posenc_RWSE.kernel needs times from 0 to {MOST_COLUMNS}: a list in times, or a "
                f"times_func such as range(1,21). It has {kernel.times_func or kernel.times!r}."
            )
        return RWSERecipe(list(times))

    def forward(self, batch: Data) -> Tensor:
        return self.mlp(self.norm(batch.pestat_RWSE))


ENCODINGS: dict[str, type[LapPE | RWSE]] = {"LapPE": LapPE, "RWSE": RWSE}


def parse_times(text: str) -> range | list[int]:
    """Read a range or a list of numbers, and nothing else. The hosts evaluate this as Python."""
    text = "".join(text.split())
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if re.fullmatch(r"(list\()?range\(\d+(,\d+(,[1-9]\d*)?)?\)(?(1)\))", text):
        return range(*numbers)
    return numbers if re.fullmatch(r"\[\d+(,\d+)*\]", text) else []


def used_encodings() -> list[str]:
    """List the encodings that the node encoder embeds. One that is merely enabled does nothing."""
    parts = cfg.dataset.node_encoder_name.split("+") if cfg.dataset.node_encoder else []
    return [name for name in ENCODINGS if name in parts]


def checked_options(name: str, *models: str) -> CfgNode:
    key = f"posenc_{name}"
    options = cfg[key]
    if not options.enable:
        raise InputError(f"dataset.node_encoder_name has {name}, so set {key}.enable True.")
    check_built_in(f"{key}.model", str(options.model).lower(), models)
    check_built_in(
        f"{key}.raw_norm_type", str(options.raw_norm_type).lower(), ("none", "batchnorm")
    )
    check_at_least(1, **{f"{key}.dim_pe": options.dim_pe, f"{key}.layers": options.layers})
    return options


def raw_norm(options: CfgNode, width: int) -> Module:
    return BatchNorm1d(width) if str(options.raw_norm_type).lower() == "batchnorm" else Identity()


def mlp(options: CfgNode, dim_in: int) -> Sequential:
    widths = [dim_in, *[2 * options.dim_pe] * (options.layers - 1), options.dim_pe]
    layers = [(Linear(*pair), ReLU()) for pair in zip(widths, widths[1:])]
    return Sequential(*itertools.chain(*layers))
