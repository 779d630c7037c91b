"""What starting the command imports, and what the exported names say of themselves."""

import inspect
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import graphgps_ext

WAYS = [sys.executable, "-m", "graphgps_ext"], [Path(sys.executable).with_name("graphgps-ext")]


@pytest.mark.parametrize("way", WAYS, ids=["module", "script"])
@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("--help", "usage:"),
        ("--version", graphgps_ext.__version__),
        ("train --cfg x --repaet 2", "unrecognized arguments"),
        ("report results", "chains"),
    ],
)
def test_without_torch(way, words, text, workplace, monkeypatch):
    zipfile.ZipFile(Path(__file__).parent / "released/9100ea3.zip").extractall()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    ended = subprocess.run([*way, *words.split()], capture_output=True, text=True)
    assert text in ended.stdout + ended.stderr
    assert " graphgps_ext.cli\n" in ended.stderr and " torch\n" not in ended.stderr


@pytest.mark.slow
def test_another_module_that_imports_us_while_it_starts_gets_the_layers(workplace):
    Path("tool").mkdir()
    Path("tool/__init__.py").write_text("import graphgps_ext")
    Path("tool/__main__.py").write_text(
        "from torch_geometric.graphgym import register\nprint('als' in register.layer_dict)"
    )
    command = sys.executable, "-m", "tool", "graphgps_ext"
    assert subprocess.check_output(command, text=True) == "True\n"


@pytest.mark.parametrize("name", sorted({*graphgps_ext.__all__} - {"ConvergenceWarning"}))
def test_every_argument_is_documented(name):
    thing = getattr(graphgps_ext, name)
    for part in (
        thing,
        *([thing.forward] if inspect.isfunction(getattr(thing, "forward", 0)) else []),
    ):
        described = part.__doc__.split("Args:")[1]
        assert all(
            word in described for word in inspect.signature(part).parameters.keys() - {"self"}
        )
        assert part is thing or "[" in described.split("Returns:")[1]
