"""Finding the two columns of an edge list that hold the ends, and whose ids they are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphgps_ext.datasets.user_files.columns import Columns
from graphgps_ext.datasets.user_files.parsing.counters import (
    FEWEST_ROWS,
    ROW_NUMBERS,
    is_counter,
    is_whole,
)
from graphgps_ext.datasets.user_files.parsing.parsed import EdgeList
from graphgps_ext.datasets.user_files.parsing.sheet import SOURCE, TARGET, Column, Sheet
from graphgps_ext.errors import InputError

OTHER_PAIRS = [("from", "to"), ("src", "dst"), ("u", "v"), ("node1", "node2"), ("head", "tail")]
OTHER_PAIRS += [("subject", "object"), ("src_id", "dst_id"), ("source_id", "target_id")]
LONE_LETTER = re.compile(r"(?<![a-z])[a-z](?![a-z])")
# What tells the two ends apart in names such as gene_a and gene_b, or fromnodeid and tonodeid.
END_WORDS = re.compile(
    rf"\d+|{LONE_LETTER.pattern}|^(from|to)|(from|to|[ab])$|source|target|src|dst|start|end|[\W_]"
)
FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
NAME_THEM = "Name the ends with --ends A B (dataset.columns.source and .target), or in a header."


def usual_pairs(columns: Columns) -> list[tuple[str, str]]:
    given = columns.source, columns.target
    return [given, *OTHER_PAIRS] if columns.source == Columns.source else [given]


def named_pair(names: Sequence[str], columns: Columns) -> tuple[str, str] | None:
    return next((pair for pair in usual_pairs(columns) if {*pair} <= {*names}), None)


def with_ends(sheet: Sheet, columns: Columns, has_names: bool) -> EdgeList:
    """Give two columns the roles of the ends. `has_names` says whether the file has a header."""
    pair = named_pair(sheet.names, columns) if has_names else None
    if pair is None and has_names and (columns.source in sheet or columns.source != Columns.source):
        pair = columns.source, columns.target
    if not has_names:
        check_has_no_size_line(sheet, columns)
    source, target = pair or first_pair(sheet, columns)
    edges = sheet.with_ids(**{SOURCE: source, TARGET: target})
    if not has_names and target != Columns.target:  # The second column is a relation.
        relation = replace(edges.columns.pop(Columns.target), name="relation")
        edges.columns["relation"] = relation
        edges.columns[TARGET] = replace(edges[TARGET], name=Columns.target)
        return EdgeList(edges, ["The rows are triples: a node, a relation and a node."])
    is_usual = (source, target) == (Columns.source, Columns.target)
    return EdgeList(edges, [] if is_usual else [f"Edges run from '{source}' to '{target}'."])


def first_pair(sheet: Sheet, columns: Columns) -> tuple[str, str]:
    """Take the first two columns after any row numbers, unless the third has a claim too."""
    names = sheet.names
    while len(names) > 2 and ROW_NUMBERS.fullmatch(names[0]):
        names = names[1:]
    if len(names) < 2:
        raise InputError(f"{sheet.path} has no two columns for the ends of its edges.")
    first, second, *others = (sheet[name] for name in names)
    if others and columns.screens and not any(map(FRACTION.fullmatch, others[0].values)):
        third = others[0]
        is_relation = overlap(first, second) == 0 and overlap(first, third) > 0.3
        if is_relation and not is_whole(second):
            return first.name, third.name
        sizes = [len(column.values) for column in (first, second, third)]
        is_key = sizes[0] == len(sheet) >= FEWEST_ROWS and not is_pair(first.name, second.name)
        is_outsider = is_counter(first) or is_key or overlap(first, second) < 0.25
        if is_outsider and overlap(second, third) > 0.5 and 3 * sizes[2] > sizes[1]:
            raise InputError(
                f"The first column of {sheet.path}, '{first.name}', may be a row number, an id or "
                f"a time, with the ends in the next two. {NAME_THEM}"
            )
        if 3 * sizes[1] < min(sizes[0], sizes[2]):
            raise InputError(
                f"The second column of {sheet.path} has only {sizes[1]:,} different values, so "
                f"its rows may be triples of a node, a relation and a node. {NAME_THEM}"
            )
    if (first.has("[.,]") or second.has("[.,]")) and overlap(first, second) == 0:
        for column in first, second:
            sheet.refuse(
                column,
                column.where(FRACTION.fullmatch),
                "looks like a weight, not an id",
                NAME_THEM,
            )
    return first.name, second.name


def overlap(first: Column, second: Column) -> float:
    """Return the share of the smaller column's values that the other has too."""
    smaller, larger = sorted((first.values, second.values), key=len)
    return len({*smaller}.intersection(larger)) / max(len(smaller), 1)


def check_has_no_size_line(sheet: Sheet, columns: Columns) -> None:
    cells = [column[0] for column in sheet.columns.values() if column[0]]
    if len(sheet) > 10 and len(cells) in (2, 3) and cells[-1] == str(len(sheet) - 1):
        ids = {
            value for name in sheet.names[:2] for value in sheet[name].take(slice(1, None)).values
        }
        if cells[0] == str(len(ids)) and cells[-1] not in ids:
            columns.doubt(
                f"{sheet.path}, row {sheet.rows[0]}: '{' '.join(cells)}' seems to count the nodes "
                "and edges. Delete that row or, if it is an edge, put a header above it."
            )


def with_node_kinds(listed: EdgeList, columns: Columns) -> EdgeList:
    """Settle whether the ends are two kinds of node, where no table lists the nodes."""
    edges, kinds = listed.edges, 2 if listed.has_two_kinds else columns.node_kinds
    source, target = edges[SOURCE], edges[TARGET]
    names = source.name.lower(), target.name.lower()
    if kinds == 1 or not columns.screens or (kinds is None and listed.ids):
        return listed
    if overlap(source, target) == 0:
        note = "No node is at both ends of edges, so they join two kinds of node."
        return replace(listed, has_two_kinds=True, notes=[*listed.notes, note])
    if kinds == 2:
        return replace(listed, edges=with_prefixes(edges), has_two_kinds=True, ids=[])
    are_numbers = is_whole(source) and is_whole(target)
    if are_numbers and (not is_pair(*names) or are_numbered_apart(source, target)):
        raise InputError(
            f"'{names[0]}' and '{names[1]}' in {edges.path} share some numbers. If they are two "
            "kinds of node, such as users and items, give --node-kinds 2, and otherwise "
            "--node-kinds 1. In a config, the key is dataset.columns.node_kinds."
        )
    return listed


def is_pair(first: str, second: str) -> bool:
    """Tell names such as gene_a and gene_b from user and item, or u_id and i_id."""
    letters = [ord(letter) for letter in LONE_LETTER.findall(f"{first} {second}")]
    if len(letters) == 2 and abs(letters[0] - letters[1]) > 1:
        return False
    return (first, second) in OTHER_PAIRS or END_WORDS.sub("", first) == END_WORDS.sub("", second)


def are_numbered_apart(source: Column, target: Column) -> bool:
    """Tell whether each end counts up to a size of its own, and some rows have a number twice."""
    smaller, larger = sorted(len(column.values) for column in (source, target))
    if smaller > 0.9 * larger:
        return False
    ends = [np.array(column.values, float)[column.codes] for column in (source, target)]
    are_dense = all(len(c.values) > 0.95 * n.max() for c, n in zip((source, target), ends))
    return are_dense and (ends[0] == ends[1]).sum() > 1


def with_prefixes(edges: Sheet) -> Sheet:
    """Keep the ids of the two ends apart, as source:7 and target:7."""

    def prefixed(role: str) -> Column:
        prefix = f"{role.lower()}:"
        return edges[role].mapped(lambda value: prefix + value.removeprefix(prefix))

    return replace(
        edges, columns=edges.columns | {role: prefixed(role) for role in (SOURCE, TARGET)}
    )
