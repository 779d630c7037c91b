"""A table of SMILES strings, through RDKit, with OGB's codes for atoms and bonds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

import torch
from torch_geometric.data import Data

from graphgps_ext.datasets.ogb import keep_ogb_offline
from graphgps_ext.datasets.user_files.columns import (
    Columns,
    feature_names,
    read_labels,
    read_splits,
)
from graphgps_ext.datasets.user_files.csv_reading import TextFile
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs, split_members
from graphgps_ext.datasets.user_files.sheet import Sheet
from graphgps_ext.errors import InputError, listing, needing_extra

MOST_ROWS, LONGEST_SMILES = 500_000, 10_000
MOST_UNREADABLE = 0.5  # of the rows. More suggest the wrong column.
SMILES_HEADER = re.compile(r"[\w .-]*smiles?(?![a-z])[\w .()-]*")
ATOM = ["element", "chirality", "degree", "charge", "hydrogens", "radical electrons"]
ATOM += ["hybridisation", "aromatic", "in a ring"]
BOND = ["bond type", "stereo", "conjugated"]


@dataclass
class MoleculeTable:
    sheet: Sheet
    columns: Columns
    states_direction: ClassVar[bool] = True

    @property
    def label_sheets(self) -> dict[str, Sheet]:
        return {"graph": self.sheet}

    def read(self, known: Schema | None) -> UserGraphs:
        sheet, columns = self.sheet, self.columns
        if not len(sheet):
            raise InputError(f"{sheet.path} lists no molecules.")
        smiles = sheet[columns.smiles]
        y, schema = None, Schema()
        if known is None:  # Before the slow part.
            if not columns.labels_per_graph:
                raise InputError(
                    "A table of molecules has labels of graphs: set dataset.task graph."
                )
            y = read_labels(sheet, replace(columns, names_classes=True), schema)
        result = molecules(list(smiles), schema)
        if bad := [f"row {smiles.index[n]} ('{smiles.iloc[n][:60]}')" for n in result.unreadable]:
            problem = f"{sheet.path}: RDKit cannot read the SMILES in {listing(bad, 20)}."
            if len(bad) > MOST_UNREADABLE * len(sheet):
                raise InputError(f"{problem} Is '{columns.smiles}' the right column?")
            result.notes.append(f"{problem} Such rows are not trained on, and get no prediction.")
        if columns.id in sheet:
            result.graph_ids = list(sheet.words(columns.id))
        if y is not None:
            y[result.unreadable] = torch.nan
            for graph, label in zip(result.graphs, y.split(1)):
                graph.y = label
            if columns.reads_split and columns.split in sheet:
                result.split_idxs = split_members(read_splits(sheet, columns.split))
            if unused := [n for n in feature_names(sheet, columns) if n != columns.smiles]:
                result.notes.append(f"Columns not used: {listing(unused)}.")
        return result


def open_molecules(file: TextFile, columns: Columns) -> MoleculeTable | None:
    """None if no column has a name like smiles, SMILE or canonical_smiles."""

    def candidates(names: list[str]) -> list[str]:
        if columns.smiles in names or columns.smiles != Columns.smiles:
            return [columns.smiles] * (columns.smiles in names)
        return [name for name in names if SMILES_HEADER.fullmatch(name)]

    if not (headers := [row for row in file.first_rows if candidates(row.names)]):
        return None
    header = max(headers, key=lambda row: (sum(map(bool, row.names)), -row.rows))
    if len(found := candidates(header.names)) > 1:
        raise InputError(
            f"{file.path} has several columns of SMILES: {listing(found)}. Name one in "
            "dataset.columns.smiles."
        )
    if file.text.count("\n") > MOST_ROWS + header.rows:
        raise InputError(f"{file.path} has more than the {MOST_ROWS:,} molecules that are read.")
    return MoleculeTable(file.sheet(header), replace(columns, smiles=found[0]))


def molecules(smiles: Sequence[str], schema: Schema) -> UserGraphs:
    with needing_extra("molecules"):
        from rdkit.rdBase import BlockLogs

    with BlockLogs():
        parsed = [molecule(text) for text in smiles]
        graphs = [graph or molecule("C") for graph in parsed]
    unreadable = [number for number, graph in enumerate(parsed) if graph is None]
    return with_codes(UserGraphs(graphs, None, schema, smiles=list(smiles), unreadable=unreadable))


def molecule(smiles: str) -> Data | None:
    keep_ogb_offline()
    from ogb.utils.mol import smiles2graph

    # RDKit would take what follows a space for a name, and ignore it.
    if not smiles or len(smiles) > LONGEST_SMILES or re.search(r"\s[^|\s]", smiles):
        return None
    try:
        arrays = smiles2graph(smiles)
    except (AttributeError, ValueError):  # RDKit gave None, or a bond that OGB has no code for.
        return None
    return Data(*(torch.from_numpy(arrays[n]) for n in ("node_feat", "edge_index", "edge_feat")))


def with_codes(graphs: UserGraphs) -> UserGraphs:
    """Marks the features as OGB's codes."""
    keep_ogb_offline()
    from ogb.utils.features import get_atom_feature_dims, get_bond_feature_dims

    sizes = {
        "x": zip(ATOM, get_atom_feature_dims()),
        "edge_attr": zip(BOND, get_bond_feature_dims()),
    }
    codes = {key: {name: [*map(str, range(size))] for name, size in sizes[key]} for key in sizes}
    schema = replace(graphs.schema, node_features=ATOM, edge_features=BOND, has_molecules=True)
    return replace(graphs, schema=schema, categories=codes, is_plain=False)


def from_smiles(smiles: Sequence[str]) -> UserGraphs:
    result = molecules(smiles, Schema())
    if result.unreadable:
        result.notes.append(f"RDKit cannot read the SMILES of graphs {listing(result.unreadable)}.")
    return result


def from_their_smiles(graphs: UserGraphs) -> UserGraphs:
    """For graphs with another library's codes, as from PyG's `from_smiles`."""
    result = from_smiles(graphs.smiles or [])
    for number, (new, old) in enumerate(zip(result.graphs, graphs.graphs)):
        if old.y is not None:
            new.y = old.y * torch.nan if number in result.unreadable else old.y
    return replace(result, split_idxs=graphs.split_idxs)


@lru_cache(MOST_ROWS)
def scaffold(smiles: str) -> str:
    """The rings and what links them (Bemis and Murcko 1996), without stereochemistry."""
    with needing_extra("molecules"):
        from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
        from rdkit.rdBase import BlockLogs

    with BlockLogs():
        return MurckoScaffoldSmiles(smiles)
