"""The folder of a comparison. `docs/compare.md` describes its files."""

from __future__ import annotations

from pathlib import Path

from graphgps_ext.errors import InputError
from graphgps_ext.results.rows import Row, read_rows, write_rows

FORMAT_VERSION = 1


class ComparisonFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.record_file = path, path / "comparison.json"
        self.table, self.picture = path / "comparison.csv", path / "comparison.png"

    def config(self, model: str) -> Path:
        return self.path / "configs" / f"{model}.yaml"

    @property
    def record(self) -> Row:
        """Empty until the configs are written."""
        record = read_rows(self.record_file)[0] if self.record_file.exists() else {}
        if (version := record.get("format_version", 1)) > FORMAT_VERSION:
            raise InputError(f"{self.path} has the format version {version}. Update graphgps_ext.")
        return record

    def note(self, **facts: object) -> None:
        write_rows(self.record_file, [{"format_version": FORMAT_VERSION} | self.record | facts])


def chosen_run(path: Path) -> Path:
    """For a comparison, its best run on validation. Any other path stays as it is."""
    if not (record := ComparisonFolder(path).record):
        return path
    if "best_run" not in record:
        raise InputError(f"The comparison in {path} has not ended. Run its command again.")
    return path / record["best_run"]
