"""`graphgps-ext lrgb --host`."""

from pathlib import Path

import pytest
from support.commands import command, rows


@pytest.mark.slow
def test_a_host_run_is_finished_aggregated_and_then_skipped(host, tiny, monkeypatch, capsys):
    monkeypatch.chdir(tiny[-1].parent)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Checkouts stay as they are.
    settings = f"{' '.join(map(str, tiny))} gnn.layer_type als metric_best loss metric_agg argmin"
    line = f"lrgb --host {host} --seeds 2 {settings}"
    command(f"{line} --only prepare")
    assert list(Path("data").rglob("processed/*.pt")) and not Path("results").exists()
    command(line)
    best = min(rows("results/tiny/2/val/stats.json"), key=lambda row: row["loss"])
    expected = rows("results/tiny/2/test/stats.json")[best["epoch"]]["loss"]
    assert f"tiny: test loss {expected:.4f} ± 0.0000 over 1 run" in capsys.readouterr().out

    command(line)
    assert len(rows("results/tiny/2/attempts.json")) == 1
    with pytest.raises(SystemExit, match=r"other values of gnn\.dropout"):
        command(f"{line} gnn.dropout 0.5")
    with pytest.raises(SystemExit, match=r"other values of .*host"):
        command(f"train seed 2 {settings}")
