"""The reference pages agree with the code, and the docstrings' examples run."""

import doctest
import re
from pathlib import Path

import pytest
import torch
import yaml
from torch_geometric.data import Data
from torch_geometric.graphgym import register

import graphgps_ext
from graphgps_ext.cli import build_parser
from graphgps_ext.common.config_files import flatten
from graphgps_ext.graphgym.registry import LAYERS
from graphgps_ext.pipeline.lending import default_settings
from graphgps_ext.pipeline.options import OURS

ROOT = Path(__file__).parents[1]
TRAINING = "compare", "load", "train"


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_every_key_is_listed_with_its_default():
    listed = dict(re.findall(r"(?m)^\| `([\w.]+)` \| `(.*?)` \|.*\. \|$", page("config.md")))
    defaults = dict(flatten(default_settings()))
    for key, text in listed.items():
        assert str(defaults[key]) in (text, text.strip('"')) or float(text) == defaults[key], key
    ours = {key for key in defaults if key.startswith(("gnn.als", "gnn.hoga.", "gnn.khop."))}
    unlisted = (ours | dict(flatten(OURS)).keys()) - listed.keys()
    assert all(key.startswith(("share.", "dataset.columns.", "gnn.grand.")) for key in unlisted)


def test_every_command_and_exported_name_is_listed():
    commands = next(action.choices for action in build_parser()._actions if action.choices)
    assert {*re.findall(r"(?m)^\| `(\w+)` \|", page("commands.md"))} == {*commands}
    assert {*re.findall(r"(?m)^::: graphgps_ext\.(\w+)$", page("api.md"))} == {
        *graphgps_ext.__all__
    }


def test_every_listed_error_is_in_the_source():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("graphgps_ext/**/*.py"))
    messages = re.findall(r"(?m)^\| `(.*?)` \|", page("errors.md"))
    assert messages and not [message for message in messages if message not in source]


def test_the_citation_has_this_version():
    assert (
        yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == graphgps_ext.__version__
    )


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] * (n in TRAINING)) for n in graphgps_ext.__all__],
)
def test_the_example_of_an_exported_name(name, workplace, monkeypatch):
    for registry in LAYERS, register.layer_dict:  # What an example registers is removed again.
        monkeypatch.setitem(registry, "plain", None)
        del registry["plain"]
    names = {"torch": torch, "Data": Data} | vars(graphgps_ext)
    text = getattr(graphgps_ext, name).__doc__
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    for line in example.examples:
        if re.match(r"(run|result) = ", line.source):  # Training shows its progress.
            line.want = "..."
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert result.attempted and not result.failed
