import re
import shutil

import pytest
from support import raw_files

from graphgps_ext.datasets import load_benchmark, ogb, splits
from graphgps_ext.datasets.catalogue import FAMILIES
from graphgps_ext.errors import InputError

SETS = [(format_name, name) for format_name, family in FAMILIES.items() for name in family.names]


@pytest.mark.parametrize(("format_name", "name"), SETS)
def test_every_set_loads_from_its_raw_files(tmp_path, format_name, name):
    raw_files.WRITERS[name](tmp_path, name)
    (graph,) = load_benchmark(format_name, name, str(tmp_path))
    assert graph.x[:30].tolist() == raw_files.X.tolist()
    assert graph.y[:30].tolist() == raw_files.Y.tolist()
    assert graph.is_directed() == (name in ("Actor", "ogbn-arxiv", "Cora", "CiteSeer", "PubMed"))
    if format_name not in ("PyG-Amazon", "PyG-Coauthor"):
        assert splits.standard(graph, 0)["train"][:18].all()


@pytest.mark.parametrize("name", ["Cora", "Photo", "Minesweeper", "ogbn-products"])
def test_without_data_or_network_the_message_lists_the_files(tmp_path, name):
    with pytest.raises(InputError, match="download failed") as caught:
        load_benchmark("PyG", name, str(tmp_path))
    raw_files.WRITERS[name](tmp_path, name)
    written = {str(path.resolve()) for path in tmp_path.rglob("*") if path.is_file()}
    assert set(re.findall(r"\n  (.*)", str(caught.value))) == written


def test_an_ogb_archive_is_unpacked_without_a_question(tmp_path, monkeypatch):
    raw_files.ogb(tmp_path, "ogbn-arxiv")
    (tmp_path / "ogbn_arxiv").rename(tmp_path / "arxiv")
    archive = shutil.make_archive(tmp_path / "archive", "zip", tmp_path, "arxiv")
    monkeypatch.setattr(ogb, "download_url", lambda *_: archive)
    assert load_benchmark("OGB", "ogbn_arxiv", str(tmp_path / "data"))[0].num_nodes == 30


def test_a_damaged_file_is_named(tmp_path):
    raw_files.heterophilous(tmp_path, "Tolokers")
    next(tmp_path.rglob("*.npz")).write_text("<html>")
    with pytest.raises(InputError, match=r"(?s)cannot be read.*tolokers.npz"):
        load_benchmark("pyg", "TOLOKERS", str(tmp_path))


def test_mistyped_names(tmp_path):
    with pytest.raises(InputError, match=r"dataset.name 'Corra'. Did you mean 'Cora'"):
        load_benchmark("PyG-Planetoid", "Corra", str(tmp_path))
    with pytest.raises(InputError, match="Did you mean 'PyG-Planetoid'"):
        load_benchmark("PyG-Planetiod", "Cora", str(tmp_path))


@pytest.mark.parametrize("name", ["Minesweeper", "ogbn-arxiv"])
def test_what_an_old_pyg_would_load_wrongly_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.setattr("graphgps_ext.common.compat.version", lambda _: "2.3.1")
    with pytest.raises(ValueError, match=rf"{name} needs torch-geometric>=2\.4"):
        load_benchmark("PyG", name, tmp_path)
