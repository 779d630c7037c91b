"""runs.csv and trials/*.csv, which keep what the page needs of the result folders."""

import shutil
from pathlib import Path

import pandas as pd
from plan import SECTIONS

from graphgps_ext.report.reading import FinishedRun, read_experiment
from graphgps_ext.results.rows import read_rows

HERE = Path(__file__).parent
RUNS, TRIALS = HERE / "runs.csv", HERE / "trials"
KEY = ["experiment", "run"]
FACTS = "seed", "split", "val", "test", "best_epoch", "epochs", "parameters"


def read_runs() -> pd.DataFrame:
    return pd.read_csv(RUNS, index_col=KEY)


def read_trials(pattern: str) -> pd.DataFrame:
    """Those that have ended."""
    tables = [pd.read_csv(path) for path in TRIALS.glob(f"{pattern}.csv")]
    return pd.concat(tables).query("state != 'running'") if tables else pd.DataFrame()


def collect(results: Path) -> None:
    """Finished runs take the place of their earlier records. All other records stay."""
    records = read_runs().to_dict("index")
    for entry in {entry.name: entry for part in SECTIONS.values() for entry in part}.values():
        folder = results / entry.name
        if (folder / "trials.csv").exists():
            TRIALS.mkdir(exist_ok=True)
            shutil.copyfile(folder / "trials.csv", TRIALS / f"{entry.name}.csv")
        elif (folder / "config.yaml").exists():
            for run in read_experiment(folder, entry.name).finished:
                records[entry.name, int(run.folder.path.name)] = record(run)
    if records:
        pd.DataFrame.from_dict(records, "index").rename_axis(KEY).sort_index().to_csv(RUNS)


def record(run: FinishedRun) -> dict[str, object]:
    rows = (row for split in ("train", "val", "test") for row in run.folder.rows(split))
    attempt = read_rows(run.folder.path / "attempts.json")[-1]
    hardware = attempt["hardware"]
    return {name: getattr(run, name) for name in FACTS} | {
        "seconds": round(sum(row["time_epoch"] for row in rows)),
        "unconverged": run.folder.facts.get("solver_unconverged", 0),
        "device": hardware["gpus"][0] if attempt["accelerator"] == "cuda" else "CPU",
    }
