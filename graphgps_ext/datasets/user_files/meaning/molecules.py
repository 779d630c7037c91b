"""Graphs from SMILES strings, through RDKit, with OGB's codes for atoms and bonds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch_geometric.data import Data

from graphgps_ext.datasets.ogb import keep_ogb_offline
from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.graphs import Schema, UserGraphs, split_members
from graphgps_ext.datasets.user_files.meaning.cells import CellReader
from graphgps_ext.datasets.user_files.meaning.labels import read_labels, read_splits
from graphgps_ext.datasets.user_files.parsing.parsed import Molecules
from graphgps_ext.datasets.user_files.parsing.sheet import SMILES
from graphgps_ext.errors import InputError, listing, needing_extra

LONGEST_SMILES = 10_000
MOST_UNREADABLE = 0.5  # of the rows. More suggest the wrong column.
INVISIBLE = " \u00a0\u200b\u200c\u200d\u2060\ufeff"
CIP_CODES = {"R": 1, "S": 2}  # in the places of OGB's clockwise and anticlockwise
CIP_STEPS = 1_000_000  # about a second
ATOM = ["element", "chirality", "degree", "charge", "hydrogens", "radical electrons"]
ATOM += ["hybridisation", "aromatic", "in a ring"]
BOND = ["bond type", "stereo", "conjugated"]


def from_sheet(parsed: Molecules, columns: Columns, known: Schema | None) -> UserGraphs:
    sheet, notes = parsed.sheet, list(parsed.notes)
    if not len(sheet):
        raise InputError(f"{sheet.path} lists no molecules.")
    y = None
    schema = Schema(has_cip_chirality=known.has_cip_chirality if known else columns.screens)
    if known is None:  # Before the slow part.
        if not columns.labels_per_graph:
            raise InputError("A table of molecules has labels of graphs: set dataset.task graph.")
        y = read_labels(CellReader(sheet, columns, notes), schema, names_classes=True)
    smiles = [text.strip(INVISIBLE) for text in sheet[SMILES].cells]
    result = molecules(smiles, schema)
    if bad := [f"{sheet.unit} {sheet.rows[n]} ('{smiles[n][:60]}')" for n in result.unreadable]:
        problem = f"{sheet.path}: RDKit cannot read the SMILES in {listing(bad, 20)}."
        if len(bad) > MOST_UNREADABLE * len(sheet):
            raise InputError(f"{problem} Is '{sheet[SMILES].name.lower()}' the right column?")
        result.notes.append(f"{problem} Such rows are not trained on, and get no prediction.")
    result.notes += notes
    if columns.id in sheet:
        result.graph_ids = sheet[columns.id].as_words().cells
    if y is not None:
        y[result.unreadable] = torch.nan
        for graph, label in zip(result.graphs, y.split(1)):
            graph.y = label
        if columns.reads_split and columns.split in sheet:
            result.split_idxs = split_members(read_splits(sheet, columns.split))
        taken = {columns.id, *columns.label, *[columns.split] * columns.reads_split}
        if unused := sorted({*sheet.names} - taken):
            result.unused["a molecule's features are its atoms and bonds"] = unused
    return result


def molecules(smiles: Sequence[str], schema: Schema) -> UserGraphs:
    with needing_extra("molecules"):
        from rdkit.rdBase import BlockLogs

    with BlockLogs():
        parsed = [molecule(text, schema.has_cip_chirality) for text in smiles]
        graphs = [graph or molecule("C", False) for graph in parsed]
    unreadable = [number for number, graph in enumerate(parsed) if graph is None]
    return with_codes(UserGraphs(graphs, None, schema, smiles=list(smiles), unreadable=unreadable))


def molecule(smiles: str, has_cip_chirality: bool) -> Data | None:
    keep_ogb_offline()
    from ogb.utils.mol import smiles2graph

    # RDKit would ignore what follows a space, and some letters that are not ASCII.
    if not (0 < len(smiles) <= LONGEST_SMILES and smiles.isascii()) or re.search(
        r"\s[^|\s]", smiles
    ):
        return None
    try:
        arrays = smiles2graph(smiles)
        if has_cip_chirality and "@" in smiles:
            arrays["node_feat"][:, ATOM.index("chirality")] = cip_codes(smiles)
    except (AttributeError, ValueError, RuntimeError):  # RDKit gave up, or OGB has no such bond.
        return None
    return Data(*(torch.from_numpy(arrays[n]) for n in ("node_feat", "edge_index", "edge_feat")))


def cip_codes(smiles: str) -> np.ndarray:
    """Code each atom's handedness as R or S, which does not depend on how a molecule is spelt."""
    from rdkit import Chem
    from rdkit.Chem.rdCIPLabeler import AssignCIPLabels

    AssignCIPLabels(parsed := Chem.MolFromSmiles(smiles), maxRecursiveIterations=CIP_STEPS)
    labels = (
        atom.GetProp("_CIPCode") if atom.HasProp("_CIPCode") else "" for atom in parsed.GetAtoms()
    )
    return np.array([CIP_CODES.get(label.upper(), 0) for label in labels])


def with_codes(graphs: UserGraphs) -> UserGraphs:
    """Mark the features as OGB's codes."""
    keep_ogb_offline()
    from ogb.utils.features import get_atom_feature_dims, get_bond_feature_dims

    sizes = {
        "x": zip(ATOM, get_atom_feature_dims()),
        "edge_attr": zip(BOND, get_bond_feature_dims()),
    }
    codes = {key: {name: [*map(str, range(size))] for name, size in sizes[key]} for key in sizes}
    schema = replace(graphs.schema, node_features=ATOM, edge_features=BOND, has_molecules=True)
    return replace(graphs, schema=schema, categories=codes, is_plain=False)


def from_smiles(smiles: Sequence[str], schema: Schema) -> UserGraphs:
    result = molecules(smiles, schema)
    if result.unreadable:
        result.notes.append(f"RDKit cannot read the SMILES of graphs {listing(result.unreadable)}.")
    return result


def from_their_smiles(graphs: UserGraphs, has_cip_chirality: bool) -> UserGraphs:
    """Read molecules again that have other codes, as from PyG's `from_smiles`."""
    result = from_smiles(
        graphs.smiles or [], replace(graphs.schema, has_cip_chirality=has_cip_chirality)
    )
    for number, (new, old) in enumerate(zip(result.graphs, graphs.graphs)):
        if old.y is not None:
            new.y = old.y * torch.nan if number in result.unreadable else old.y
    replaced = sorted(graphs[0].to_dict().keys() - {"y"}) if not graphs.categories else []
    unused = graphs.unused | (
        {"the molecules are read from their SMILES": replaced} if replaced else {}
    )
    notes = graphs.notes if graphs.categories else result.notes + graphs.notes
    return replace(
        result, split_idxs=graphs.split_idxs, graph_ids=graphs.graph_ids, notes=notes, unused=unused
    )
