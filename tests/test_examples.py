"""The examples, and the Python blocks and commands of the docs, run as they are printed."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from support import raw_files
from support.long_range import write_small
from support.real_networks import write_real
from support.user_data import molecule_table

from graphgps_ext.cli import build_parser, main
from graphgps_ext.common.config_files import find_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"  # tests/hosts/test_tutorial.py runs it.
IN_A_FORK = ROOT / "docs/paper-table.md"
SHORT = ["optim.max_epoch", "1", "gnn.layers_mp", "1", "gt.layers", "1"]
SHORTENED = {"train": SHORT, "tune": [*SHORT, "--trials", "2"], "lrgb": [*SHORT, "--dry-run"]}
SHORTENED["compare"] = ["--seeds", "2", "--jobs", "1", "--set", *SHORT[:4]]
# Tests of their own cover these, which need a checkout, a cluster or several devices.
ELSEWHERE = {"host", "check", "--slurm", "devices"}


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


def commands(page):
    """Without the synopses, which have options in brackets."""
    text = "".join(blocks(page, "sh")).replace("\\\n", "")
    text = text.replace("./run_lrgb.sh", "graphgps-ext lrgb")
    lines = re.findall(r"(?m)^(?:srun )?graphgps-ext (.*)", text)
    return [shlex.split(line, comments=True) for line in lines if "[key value ...]" not in line]


def pages_with(find):
    chosen = [page for page in PAGES if find(page)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


def test_learned_weights_improve_label_propagation():
    uniform, learned = runpy.run_path(ROOT / "examples/label_propagation.py")["main"]()
    assert learned > uniform + 0.2


@pytest.mark.slow
@pages_with(lambda page: page != TUTORIAL and blocks(page, "python"))
def test_python_blocks(page, workplace):
    """A comment that starts with a shape is a claim about the name that its line assigns."""
    namespace, claims = {}, 0
    for block in blocks(page, "python"):
        exec(block, namespace)
        latest = dict(re.findall(r"(?m)^(\w+) = .*?(?:# (\[[\d, ]+\]).*)?$", block))
        for name, shape in latest.items():
            if shape:
                assert str(list(namespace[name].shape)) == shape, name
                claims += 1
    assert claims


def write_inputs(page):
    """Small stand-ins for the data, and the files that the page prints."""
    for name in "Minesweeper", "Photo", "Physics":
        raw_files.WRITERS[name](Path("datasets"), name)
    raw_files.molecules(Path("datasets"), "peptides-func")
    write_small("datasets")
    write_real("datasets")
    molecule_table().to_csv("molecules.csv", index=False)
    Path("my-tables").mkdir()
    Path("my-tables/nodes.csv").write_text(
        "id,label\n" + "".join(f"{n},{n % 3}\n" for n in range(30))
    )
    Path("my-tables/edges.csv").write_text("source,target\n0,3\n1,4\n")
    Path("edges.txt").write_text("0 3\n1 4\n")
    Path("labels.csv").write_text(Path("my-tables/nodes.csv").read_text())
    for block in blocks(page, "yaml"):
        Path(re.match(r"# ([\w-]+\.yaml)", block)[1]).write_text(block)


def promised(words):
    """A pattern for a file that the command must write, and one for its output."""
    name = Path(words[words.index("--cfg") + 1]).stem if "--cfg" in words else ""
    out = words[words.index("--out") + 1] if "--out" in words else ""
    picture = next((word for word in words if word.endswith(".png")), None)
    return {
        "compare": ("results/*-compare/comparison.png", r"p against (.*\n){8}(?s:.*)long range"),
        "train": (f"results/**/{name}*/agg/test/best.json", r"test \w+ \d+\.\d+ ± "),
        "tune": (f"results/**/{name}-study/{name}-tuned.yaml", r"Best of 2: trial \d"),
        "predict": (out or "results/*/0/predictions/*.csv", r"Wrote [1-9][\d,]* (pred|embed)"),
        "prepare": ("datasets/graphgps_ext_cache/*.bin", r"is ready: .* parameters"),
        "report": (picture, r"\d\.\d+ (±|\$\\pm\$) \d"),
        "reach": (picture, r"mean distance of \d"),
        "inspect": (None, r"Data: .* nodes.*\nTask: "),
        "lrgb": (None, r"train --cfg=\S+\.yaml .*seed \d"),
    }[words[0]]


@pytest.mark.slow
@pages_with(lambda page: page not in (TUTORIAL, IN_A_FORK) and commands(page))
def test_commands(page, workplace, capsys):
    write_inputs(page)
    for words in commands(page):
        if ELSEWHERE.isdisjoint(words):
            main(words + SHORTENED.get(words[0], []))
            file, output = promised(words)
            assert re.search(output, capsys.readouterr().out), words
            assert file is None or list(Path().glob(file)), words
        else:
            arguments, _ = build_parser().parse_known_args(words)
            assert arguments.command != "train" or find_config(arguments.cfg)


@pages_with(lambda page: "](" in page.read_text())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
