"""Each real benchmark's labels against a computation that shares nothing with it."""

import json
import sys
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.optimize import root
from support.real_networks import rna, tntp_text, write_openvaccine, write_roads
from torch_geometric.data import Data

from graphgps_ext.datasets import load_benchmark, real_networks
from graphgps_ext.datasets.real_networks import downloads, openvaccine, roads, tntp
from graphgps_ext.datasets.real_networks.dc_reference import dc_errors
from graphgps_ext.errors import InputError

pytestmark = pytest.mark.usefixtures("workplace")


def admittances(graph):
    """From the features alone, with each branch as a π behind an ideal transformer."""
    matrix = np.diag(graph.x[:, 6].numpy() + 1j * graph.x[:, 7].numpy()).astype(complex)
    forward = slice(graph.num_edges // 2)
    for (i, j), row in zip(graph.edge_index.T[forward].tolist(), graph.edge_attr[forward].tolist()):
        log_size, cosine, charging, log_tap, shift = row
        series = 1 / (np.exp(log_size) * (cosine + 1j * np.sqrt(1 - cosine**2)))
        tap = np.exp(log_tap + 1j * shift)
        matrix[i, i] += (series + 0.5j * charging) / abs(tap) ** 2
        matrix[j, j] += series + 0.5j * charging
        matrix[i, j] -= series / tap.conjugate()
        matrix[j, i] -= series / tap
    return matrix


def ac_angles(graph):
    real, reactive, voltage, is_load, _, is_slack = graph.x[:, :6].double().numpy().T
    matrix, size = admittances(graph), graph.num_nodes

    def mismatch(state):
        angle, magnitude = state[:size], state[size:]
        phasor = magnitude * np.exp(1j * angle)
        power = phasor * (matrix @ phasor).conjugate()
        first = np.where(is_slack, angle, power.real - real)
        return np.append(first, np.where(is_load, power.imag - reactive, magnitude - voltage))

    return np.degrees(root(mismatch, np.repeat([0.0, 1.0], size), tol=1e-10).x[:size])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["CASE14", "case118"])
def test_angles_solve_the_power_flow_equations_of_the_features(name, monkeypatch):
    pytest.importorskip("pandapower")
    monkeypatch.setattr(real_networks, "GRID_STATES", 10)
    graphs = load_benchmark("powerflow", name, ".")
    assert graphs.split_idxs == [list(range(8)), [8], [9]]
    assert len({graph.num_edges for graph in graphs}) == 3  # None, one or two branches are out.
    for graph in graphs:
        assert nx.is_connected(nx.Graph(graph.edge_index.T.tolist()))
        np.testing.assert_allclose(graph.y, ac_angles(graph), atol=0.02)
        log_size, cosine, _, log_tap, _ = graph.edge_attr[: graph.num_edges // 2].T
        susceptance = ((-log_size - log_tap).exp() / (1 - cosine**2).sqrt()).repeat(2)
        source, target = graph.edge_index
        flow = susceptance * (graph.dc_angle[source] - graph.dc_angle[target]).deg2rad()
        leaving = torch.zeros(graph.num_nodes).index_add(0, source, flow) * (1 - graph.x[:, 5])
        torch.testing.assert_close(leaving, graph.x[:, 0], atol=1e-3, rtol=0)
    with pytest.raises(InputError, match=r"no grid 'case119'. Did you mean 'case118'"):
        load_benchmark("PowerFlow", "case119", ".")


def test_power_flow_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandapower", None)
    monkeypatch.delitem(sys.modules, f"{real_networks.__name__}.power_flow", False)
    with pytest.raises(InputError, match="power"):
        load_benchmark("PowerFlow", "case14", ".")


def test_the_correction_of_dc_is_learned_on_the_training_part():
    graphs = [Data(y=torch.zeros(2), dc_angle=torch.tensor([k, -k])) for k in (1.0, 3.0, 7.0)]
    assert dc_errors(graphs, [0, 1], [2]) == (7, 5)


def test_eccentricities_are_those_of_a_search(monkeypatch):
    monkeypatch.setattr(roads, "NODES_AT_ONCE", 50)
    city = write_roads(".")
    (graph,) = load_benchmark("Roads", "town", ".")
    farthest = [
        max(nx.shortest_path_length(nx.ego_graph(city, node, 16), node, weight="length").values())
        for node in sorted(city)
    ]
    assert graph.y.tolist() == (np.argsort(np.argsort(farthest)) * 10 // len(city)).tolist()
    assert graph.num_edges == 2 * city.number_of_edges() and graph.is_undirected()
    assert [int(graph[f"{part}_mask"].sum()) for part in ("train", "val", "test")] == [12, 12, 96]
    assert graph.x.isfinite().all() and graph.edge_attr.isfinite().all()


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "My town\n" + text.lower().replace("\t;", ";").replace("\t", "  "),
    ],
)
def test_a_network_saved_in_another_way_is_the_same(resave):
    write_roads(".")
    Path("Other.TNTP").write_bytes(resave(Path("Roads/Town_net.tntp").read_text()).encode())
    first, second = (load_benchmark("Roads", name, ".")[0] for name in ("Town", "Other.TNTP"))
    torch.testing.assert_close(first.to_dict(), second.to_dict())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tntp_text([(3, 4, 9, 1), (4, 5, 9, "1,5")]), "Line 7 of .* must start with two nodes"),
        (tntp_text([(3, 4, 9, -1)]), "Line 6"),
        (tntp_text([(3, 4, 9, 1), (4, 5, 9, 1)]).rsplit("\n", 1)[0], "2 links, but has only 1"),
        (tntp_text([(1, 4, 9, 1)]), "no links between junctions"),
        ("", "no links between junctions"),
    ],
)
def test_a_broken_network_is_refused(text, message):
    Path("broken.tntp").write_text(text)
    with pytest.raises(InputError, match=message):
        load_benchmark("Roads", "broken.tntp", ".")


def test_a_network_that_is_too_large_is_refused_before_it_is_read():
    with Path("huge.tntp").open("wb") as file:
        file.truncate(10**11)  # This takes no room on the disk.
    with pytest.raises(InputError, match="larger than the 200 MB"):
        load_benchmark("Roads", "huge.tntp", ".")


def test_an_rna_becomes_its_backbone_and_pairs():
    graph = openvaccine.rna_graph(rna("a", "GCAAGC", "((..))", scored=4))
    kinds = dict(zip(map(tuple, graph.edge_index.T.tolist()), graph.edge_attr.argmax(1).tolist()))
    backbone = {(k, k + 1): 0 for k in range(5)} | {(k + 1, k): 1 for k in range(5)}
    assert kinds == backbone | dict.fromkeys([(0, 5), (5, 0), (1, 4), (4, 1)], 2)
    assert graph.x.nonzero()[:, 1].view(6, 2).T.tolist() == [[2, 1, 0, 0, 2, 1], [4, 4, 8, 8, 4, 4]]
    assert graph.y[:4].isfinite().all() and graph.y[4:].isnan().all()


def test_openvaccine_is_tested_on_the_private_rnas_alone():
    private = write_openvaccine(".")
    graphs = load_benchmark("openvaccine", "none", ".")
    assert [len(part) for part in graphs.split_idxs] == [18, 2, 3]  # The noisy one is left out.
    for number, given in zip(graphs.split_idxs[2], private):
        assert graphs[number].y[:9, 1].tolist() == pytest.approx(given["deg_Mg_pH10"][:9])
    Path("OpenVaccine/private_ids.txt").write_text("nobody")
    with pytest.raises(InputError, match="lists 'nobody'"):
        load_benchmark("OpenVaccine", "none", ".")


@pytest.mark.parametrize(
    ("names", "file"),
    [(("Roads", "sydney"), "Roads/Sydney_net.tntp"), (("OpenVaccine", "none"), "private_ids.txt")],
)
def test_without_a_network_it_says_which_files_to_put_where(names, file):
    with pytest.raises(InputError, match=f"(?s)download failed.*{file}: "):
        load_benchmark(*names, ".")


def test_downloads_give_the_same_graphs(monkeypatch):
    def published(address):
        (path := Path("server", address)).parent.mkdir(parents=True, exist_ok=True)
        return path

    write_roads("own")
    private = write_openvaccine("own")
    Path("own/Roads/Town_net.tntp").rename(published(f"{tntp.REPOSITORY}/Austin/Austin_net.tntp"))
    published(openvaccine.TEST).write_bytes(next(Path("own").glob("*/*.zip")).read_bytes())
    lines = Path("own/OpenVaccine/train.json").read_text().splitlines(keepends=True)
    for fold in range(5):
        published(openvaccine.FOLD.format(fold)).write_text("".join(lines[fold::5]))
    with zipfile.ZipFile(published(openvaccine.PRIVATE), "w") as archive:
        archive.writestr("a.json", json.dumps({"id": dict(enumerate(r["id"] for r in private))}))

    monkeypatch.setattr(downloads, "SERVER", Path("server").resolve().as_uri())
    assert load_benchmark("Roads", "Austin", "new")[0].num_nodes == 120
    own, new = (load_benchmark("OpenVaccine", "none", folder) for folder in ("own", "new"))
    torch.testing.assert_close(own.collated.to_dict(), new.collated.to_dict(), equal_nan=True)
