"""The folder of a comparison. `docs/compare.md` describes its files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from graphgps_ext.common.config_files import read_settings
from graphgps_ext.errors import InputError
from graphgps_ext.results.rows import Row, read_rows, write_rows

FORMAT_VERSION = 2


class ComparisonFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.record_file = path, path / "comparison.json"
        self.table, self.picture = path / "comparison.csv", path / "comparison.png"

    def config(self, model: str) -> Path:
        return self.path / "configs" / f"{model}.yaml"

    @property
    def record(self) -> Row:
        """The content of comparison.json, which is empty until the comparison is planned."""
        record = read_rows(self.record_file)[0] if self.record_file.exists() else {}
        if (version := record.get("format_version", 1)) > FORMAT_VERSION:
            raise InputError(f"{self.path} has the format version {version}. Update graphgps_ext.")
        return self.migrated(record) if record and version == 1 else record

    def migrated(self, record: Row) -> Row:
        """Add the settings that a comparison of release 0.1 keeps, where defaults have changed."""
        kept: Row = {"dataset.version": 1}
        if self.config("mlp").exists():
            kept["metric_best"] = read_settings(self.config("mlp"))["metric_best"]
        return record | {"format_version": 2, "kept": kept}

    def check_is_free(self, models: Iterable[str]) -> None:
        """Refuse a folder in which a new comparison would replace someone's files."""
        for path in self.table, self.picture, *map(self.config, models):
            if path.exists():
                raise InputError(f"{path} exists, and would be replaced. Choose another --out.")

    def note(self, **facts: object) -> None:
        write_rows(self.record_file, [{"format_version": FORMAT_VERSION} | self.record | facts])


def chosen_run(path: Path) -> Path:
    """Return a comparison's best run on validation. Any other path stays as it is."""
    if not (record := ComparisonFolder(path).record):
        return path
    if "best_run" not in record:
        raise InputError(f"The comparison in {path} has not ended. Run its command again.")
    return path / record["best_run"]
