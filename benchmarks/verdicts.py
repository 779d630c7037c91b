"""Checks the answers of `compare` on data whose answer is known, and prints a row for each case.

    python benchmarks/verdicts.py --data datasets --tox21 tox21.csv [--only austin small]

Each case runs at the default minutes, so leave the machine idle. Finished cases are not run again.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from rdkit import Chem, RDLogger
from rdkit.Chem import Crippen
from scipy.stats import spearmanr

import graphgps_ext
from graphgps_ext.pipeline import load, resolve
from graphgps_ext.runner.prediction.forest import Forest, fingerprints

SMALL_CASES, SMALL_NODES = 20, 300


def write_tables(folder, features, labels, ends, **edge_features):
    folder.mkdir(parents=True, exist_ok=True)
    nodes = pd.DataFrame(features).add_prefix("f").assign(label=labels)
    nodes.to_csv(folder / "nodes.csv", index_label="id")
    edges = pd.DataFrame({"source": ends[0], "target": ends[1], **edge_features})
    edges.to_csv(folder / "edges.csv", index=False)
    return str(folder)


def local_case(folder, number):
    """Labels from a node's own features or, in odd cases, from the mean of its neighbours'."""
    random = np.random.default_rng(number)
    makers = (
        nx.barabasi_albert_graph,
        lambda n, k, seed: nx.watts_strogatz_graph(n, 2 * k, 0.1, seed),
    )
    graph = makers[number // 2 % 2](SMALL_NODES, 2, number)
    features = random.normal(size=(SMALL_NODES, 4))
    links = nx.to_numpy_array(graph, range(SMALL_NODES))
    seen = links @ features / links.sum(1, keepdims=True) if number % 2 else features
    signal = seen @ random.normal(size=4)
    signal = signal / signal.std() + 0.3 * random.normal(size=SMALL_NODES)
    labels = signal if number // 4 % 2 else np.where(signal > 0, "yes", "no")
    return [write_tables(folder, features, labels, np.array(graph.edges).T)]


def austin(folder, data):
    settings = {"dataset.format": "Roads", "dataset.name": "Austin", "dataset.dir": str(data)}
    graph = load(resolve(settings | {"dataset.task": "node"})).graphs[0]
    once = graph.edge_index[0] < graph.edge_index[1]
    columns = dict(zip(("length", "log_length", "log_capacity"), graph.edge_attr[once].T.numpy()))
    labels = [f"decile {decile}" for decile in graph.y.tolist()]
    return [write_tables(folder, graph.x.numpy(), labels, graph.edge_index[:, once], **columns)]


def additive_property(folder, tox21):
    """Wildman and Crippen's logP for 1,000 molecules, and for 1,000 fresh ones."""
    RDLogger.DisableLog("rdApp.*")
    molecules = filter(None, map(Chem.MolFromSmiles, pd.read_csv(tox21).smiles))
    values = {Chem.MolToSmiles(molecule): Crippen.MolLogP(molecule) for molecule in molecules}
    table = pd.DataFrame(values.items(), columns=["smiles", "logp"]).sample(2000, random_state=0)
    folder.mkdir(parents=True, exist_ok=True)
    table[:1000].to_csv(folder / "known.csv", index=False)
    table[1000:].to_csv(folder / "fresh.csv", index=False)
    return [str(folder / "known.csv"), "--label", "logp"]


def on_fresh_molecules(folder):
    fresh = pd.read_csv(folder / "fresh.csv")
    predicted = graphgps_ext.load(folder / "out").predict(list(fresh.smiles))
    error = (predicted.prediction_logp - fresh.logp).abs()
    forest, _ = Forest.regrown(folder / "out/forest.npz", 2).predict(fingerprints(fresh.smiles))
    return (
        f"On fresh molecules the MAE is {error.mean():.3f}, and the forest's "
        f"{np.abs(forest[:, 0].numpy() - fresh.logp).mean():.3f}. The rank correlation of spread "
        f"and error is {spearmanr(predicted.std_logp, error).statistic:.2f}."
    )


def run_case(folder, write_data, *flags):
    if not (result := folder / "result.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "graphgps_ext", "compare", *write_data(folder), *flags]
        clock = time.monotonic()
        with (folder / "output.txt").open("w") as output:
            subprocess.run([*command, "--out", folder / "out"], stdout=output, check=True)
        record = json.loads((folder / "out/comparison.json").read_text())
        result.write_text(json.dumps(record | {"seconds": time.monotonic() - clock}))
    record = json.loads(result.read_text())
    print(f"{folder.name}, {record['seconds']:.0f} s: {record['verdict']}", flush=True)
    return record["helped"]


def run_small_case(out, number):
    one_core = "--jobs", "1", "--set", "num_threads", "1"
    return run_case(out / f"small-{number}", partial(local_case, number=number), *one_core)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("datasets"))
    parser.add_argument("--tox21", help="MoleculeNet's tox21.csv")
    parser.add_argument("--out", type=Path, default=Path("results/verdicts"))
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--side-by-side", type=int, default=2, help="small cases, of a core each")
    options = parser.parse_args()
    cases = {
        "power": lambda _: ["PowerFlow/case118"],
        "austin": lambda folder: austin(folder, options.data),
        "distance": lambda _: ["distance"],
        "logp": lambda folder: additive_property(folder, options.tox21),
        "tox21": lambda _: [options.tox21],
    }
    for name in options.only or [*cases, "small"]:
        if name in cases:
            run_case(options.out / name, cases[name])
        if name == "logp":
            print(on_fresh_molecules(options.out / name), flush=True)
        if name == "small":
            with ThreadPoolExecutor(options.side_by_side) as threads:
                helped = sum(threads.map(partial(run_small_case, options.out), range(SMALL_CASES)))
            print(f"{helped} of {SMALL_CASES} cases without long range said that it helped.")


if __name__ == "__main__":
    main()
