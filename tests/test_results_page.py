"""docs/results.md follows from the records, and the plan behind it can be run."""

import importlib
from pathlib import Path

import pytest

from graphgps_ext.common.config_files import find_config, find_space
from graphgps_ext.pipeline.resolving import resolve


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks/results")
    return importlib.import_module


@pytest.mark.slow
def test_the_page_is_up_to_date(script):
    page = script("page")
    for template, path in page.PAGES.items():
        assert path.read_text(encoding="utf-8") == page.page(template)
    assert page.README.read_text(encoding="utf-8") == page.readme()


@pytest.mark.slow
def test_the_plan_is_valid_and_covers_every_recorded_run(script):
    plan, names = script("plan"), set()
    for entry in {entry for section in plan.SECTIONS.values() for entry in section}:
        if isinstance(entry, plan.Search):
            find_space(entry.space)
            entry = entry.base
        resolve(find_config(entry.config), entry.overrides.split())
        names.add(entry.name)
    assert {*script("records").read_runs().index.unique("experiment")} <= names


@pytest.mark.parametrize("plan", ["long_range_plan", "real_plan"])
def test_the_shipped_configs_won_their_searches(script, plan):
    runs_of = script("cells").runs_of
    for (task, _), grid in script(plan).GRIDS.items():
        sign, final = -1 if task in ("glora", "roads") else 1, grid.shipped
        scores = {one.name: sign * val for one in grid.candidates for val in runs_of(one).val}
        assert final.name == min(scores, key=scores.get, default=final.name)
        file = find_config(final.config)
        assert resolve(file, final.overrides.split()) == resolve(file)
