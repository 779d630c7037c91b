"""Road networks in the TNTP format of the Transportation Networks for Research Core Team."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd

from graphgps_ext.datasets.real_networks.downloads import download, explaining_download, store
from graphgps_ext.datasets.user_files.parsing.opening import read_text
from graphgps_ext.errors import InputError, suggestion

REPOSITORY = "bstabler/TransportationNetworks/d1639b4ef218c17928ba573e806ddf8ba5e7ae6d"
# Those of its networks that have over 1,000 junctions, or are well known.
CITIES = {
    **{
        city: f"{city}/{city}_net.tntp"
        for city in ("Anaheim", "Austin", "Barcelona", "Philadelphia", "Sydney", "Winnipeg")
    },
    "Berlin-Center": "Berlin-Center/berlin-center_net.tntp",
    "Birmingham": "Birmingham-England/Birmingham_Net.tntp",
    "ChicagoRegional": "chicago-regional/ChicagoRegional_net.tntp",
    "GoldCoast": "GoldCoast/Goldcoast_network_2016_01.tntp",
    "Hessen-Asym": "Hessen-Asymmetric/Hessen-Asym_net.tntp",
    "Terrassa-Asym": "Terrassa-Asymmetric/Terrassa-Asym_net.tntp",
}
COLUMNS = ["start", "end", "capacity", "length"]


def find_network(name: str, root: Path) -> Path:
    """Return the .tntp file `name`, or that city's in root/Roads, where it may be downloaded."""
    if name.lower().endswith(".tntp"):
        if not (path := root / Path(name).expanduser()).is_file():
            raise InputError(
                f"{path.resolve()} does not exist. Check dataset.dir and dataset.name."
            )
        return path
    address = {city.lower(): address for city, address in CITIES.items()}.get(name.lower())
    file = f"{name}_net.tntp" if address is None else Path(address).name
    for path in (root / "Roads").glob("*"):
        if path.name.lower() == file.lower():
            return path
    path = root / "Roads" / file
    if address is None:
        raise InputError(
            f"{path.resolve()} does not exist, and '{name}' is no city that can be downloaded. "
            + suggestion(name, CITIES)
        )
    with explaining_download([(path, f"{REPOSITORY}/{address}")]):
        store(path, download(f"{REPOSITORY}/{address}"))
    return path


def read_links(path: Path) -> pd.DataFrame:
    """Read the `COLUMNS` of each link, but for loops and the connectors of zones."""
    text = read_text(path)
    lines = {
        number: line.replace(";", " ").split()[: len(COLUMNS)]
        for number, line in enumerate(text.splitlines(), 1)
        if line.lstrip()[:1].isdigit()
    }
    links = pd.DataFrame.from_dict(lines, "index").reindex(columns=range(len(COLUMNS)))
    links = links.set_axis(COLUMNS, axis=1).apply(pd.to_numeric, errors="coerce").astype(float)
    if len(broken := links.index[~(np.isfinite(links) & (links >= 0)).all(axis=1)]):
        raise InputError(
            f"Line {broken[0]} of {path} must start with two nodes, a capacity and a length, as "
            "numbers that are not negative."
        )
    if len(links) < (stated := stated_number(text, "NUMBER OF LINKS")):
        raise InputError(f"{path} states {stated:,} links, but has only {len(links):,}.")
    is_through = links[["start", "end"]].min(axis=1) >= stated_number(text, "FIRST THRU NODE")
    if (links := links[is_through & (links.start != links.end)]).empty:
        raise InputError(f"{path} has no links between junctions. Is it a TNTP network file?")
    return links


def stated_number(text: str, tag: str) -> int:
    """Read a number from the file's head, or 0 if it has no such tag."""
    found = re.search(rf"<{tag}>\s*(\d+)", text, re.IGNORECASE)
    return int(found[1]) if found else 0
