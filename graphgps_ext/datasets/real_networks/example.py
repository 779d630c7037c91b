"""The tutorial's files: states of the IEEE 118-bus power grid, as tables of nodes and edges."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from torch_geometric.data import Data

from graphgps_ext.errors import InputError, needing_extra
from graphgps_ext.machine.files import replace_file

KNOWN_STATES, NEW_STATES = 300, 10
BUS_COLUMNS = "power", "reactive_power", "voltage", "is_load", "is_generator", "is_slack"
LINE_COLUMNS = "log_impedance", "resistive_share"


def write_example(folder: Path) -> None:
    """Write labelled states into `folder`, and a few without labels into a folder beside it."""
    fresh = folder.resolve().with_name(f"{folder.resolve().name}-new")
    for path in filter(Path.exists, (folder, fresh)):
        raise InputError(f"{path} exists. Name another folder.")
    with needing_extra("power"):
        from graphgps_ext.datasets.real_networks.power_flow import power_flow_graphs

    states = power_flow_graphs("case118", KNOWN_STATES + NEW_STATES)
    write_tables(states[:-NEW_STATES], folder, has_labels=True)
    write_tables(states[-NEW_STATES:], fresh, has_labels=False)
    print(f"Wrote {len(states) - NEW_STATES} states to {folder}, and {NEW_STATES} to {fresh.name}.")


def write_tables(states: Sequence[Data], folder: Path, has_labels: bool) -> None:
    nodes, edges = [], []
    for number, state in enumerate(states):
        buses = {"graph": number, "id": range(state.num_nodes)}
        buses |= dict(zip(BUS_COLUMNS, state.x.T.numpy()))
        nodes.append(pd.DataFrame(buses | ({"angle": state.y.numpy()} if has_labels else {})))
        lines = {"graph": number} | dict(zip(("source", "target"), state.edge_index.numpy()))
        lines |= dict(zip(LINE_COLUMNS, state.edge_attr.T.numpy()))
        edges.append(pd.DataFrame(lines)[: state.num_edges // 2])  # The rest are their opposites.
    for name, tables in ("nodes", nodes), ("edges", edges):
        text = pd.concat(tables).to_csv(index=False, float_format="%.5g")
        replace_file(folder / f"{name}.csv", text.encode())
