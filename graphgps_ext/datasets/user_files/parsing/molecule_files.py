"""Molecules in a table of SMILES strings, an .smi file or, through RDKit, an SDF file."""

from __future__ import annotations

import io
import re
from dataclasses import replace
from pathlib import Path

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.parsing.opening import naming_failure, read_bytes
from graphgps_ext.datasets.user_files.parsing.parsed import Molecules
from graphgps_ext.datasets.user_files.parsing.sheet import SMILES, Sheet
from graphgps_ext.datasets.user_files.parsing.text import UNNAMED, Header, TextFile
from graphgps_ext.errors import InputError, listing, needing_extra

MOST_ROWS = 500_000
SMILES_HEADER = re.compile(r"[\w .-]*smiles?(?![a-z])[\w .()-]*")
ATOM = re.compile(r"\[[^\]]+\]|Br|Cl|[BCNOPSFIbcnops]")
BONDS = r"[-=#$:/\\().%*\d]"
LIKE_SMILES = re.compile(rf"({ATOM.pattern})({ATOM.pattern}|{BONDS})*")


def find_molecules(file: TextFile, columns: Columns) -> Molecules | None:
    """Read a table that has a column with a name like smiles, SMILE or canonical_smiles."""

    def candidates(names: list[str]) -> list[str]:
        if columns.smiles in names or columns.smiles != Columns.smiles:
            return [columns.smiles] * (columns.smiles in names)
        return [name for name in names if SMILES_HEADER.fullmatch(name)]

    if not (headers := [row for row in file.first_rows if candidates(row.names)]):
        return None
    header = max(headers, key=lambda row: (sum(map(bool, row.names)), -row.row))
    if len(found := candidates(header.names)) > 1:
        raise InputError(
            f"{file.path} has several columns of SMILES: {listing(found)}. Name one with --smiles "
            "(dataset.columns.smiles)."
        )
    return read_table(file, header, found[0])


def find_unnamed_molecules(file: TextFile) -> Molecules | None:
    """Read a table in which one column, whatever its name, holds what looks like SMILES."""
    separator = file.separator or ","
    width, found = file.usual_width(separator), []
    rows = [row for row in file.sample(separator) if len(row.names) >= width]
    for place in range(width):
        cells = [row.names[place] for row in rows]
        sizes = [len(ATOM.findall(cell)) for cell in cells if LIKE_SMILES.fullmatch(cell)]
        if sum(size > 3 for size in sizes) > len(cells) / 2:  # Short ids, such as N1, pass too.
            found.append(place)
    return read_column(file, separator, width, found[0]) if len(found) == 1 else None


def read_smi(path: Path) -> Molecules:
    file = TextFile(path)
    separator = "\t" if file.usual_width("\t") > 1 else " "
    if not (width := max((len(row.names) for row in file.sample(separator)), default=0)):
        raise InputError(f"{path} lists no molecules.")
    return read_column(file, separator, width, 0)


def read_column(file: TextFile, separator: str, width: int, place: int) -> Molecules:
    """Read a table whose SMILES are in a known column, under a header or not."""
    header = Header(separator, 0, [f"column {number + 1}" for number in range(width)])
    for row in file.sample(separator):
        if len(row.names) > place and is_meant_as_smiles(row.names[place]):
            break
        has_names = len(row.names) >= width and all(row.names[1:width])
        header = row._replace(names=[n.lower() for n in row.names] if has_names else header.names)
    molecules = read_table(file, header, header.names[place] or UNNAMED)
    molecules.notes += [f"The molecules start after row {header.row}."] * (header.row > 0)
    return molecules


def is_meant_as_smiles(cell: str) -> bool:
    """Tell a molecule, even a faulty one, from a heading."""
    return len(re.sub(rf"{ATOM.pattern}|{BONDS}|H", "", cell)) < 0.3 * len(cell)


def read_table(file: TextFile, header: Header, name: str) -> Molecules:
    check_count(file.path, file.content.count(b"\n") - header.row)
    sheet = file.sheet(header)
    columns = {SMILES if key == name else key: column for key, column in sheet.columns.items()}
    notes = [f"The molecules are in '{name}'."] * (name != Columns.smiles)
    return Molecules(replace(sheet, columns=columns), notes)


def read_sdf(path: Path) -> Molecules:
    with needing_extra("molecules"):
        from rdkit import Chem, rdBase

    content, records = read_bytes(path), []
    check_count(path, content.count(b"$$$$"))
    with naming_failure(path), rdBase.BlockLogs():
        for number, molecule in enumerate(Chem.ForwardSDMolSupplier(io.BytesIO(content)), 1):
            cells = {}
            if molecule is not None:
                cells = {name.lower(): molecule.GetProp(name) for name in molecule.GetPropNames()}
                cells.setdefault("id", molecule.GetProp("_Name") or str(number))
                cells[SMILES] = Chem.MolToSmiles(molecule, canonical=False)
            records.append((number, cells))
    note = "The atoms' coordinates are not used, but for the stereochemistry that they show."
    return Molecules(Sheet.of_records(path, records, "record", SMILES), [note])


def check_count(path: Path, count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(f"{path} has more than the {MOST_ROWS:,} molecules that are read.")
