"""The folder of a comparison. `docs/compare.md` describes its files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from graphgps_ext.common.config_files import flatten, read_settings
from graphgps_ext.errors import InputError
from graphgps_ext.pipeline.migration import VERSION_1_LAYERS
from graphgps_ext.results.rows import Row, read_rows, write_rows

FORMAT_VERSION = 3
SHORT = "-short"  # ends the name of a long-range model whose range is cut
# What all the models of `compare` and of the notebook had in release 0.1.
EARLIER_DESIGN = {"model.graph_pooling": "mean", "model.typical_nodes": 1, "gnn.layers_mp": 4}
LEAST_GAIN = 0.005  # in a score of up to 1; a smaller one is no reason to change a model


def is_clearly_behind(score: float, best: float, is_error: bool, factor: float) -> bool:
    """Tell whether an error, or what a score lacks of 1, is over `factor` times the best one's."""
    return score > factor * best if is_error else 1 - score > factor * (1 - best) + LEAST_GAIN


class ComparisonFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.record_file = path, path / "comparison.json"
        self.table, self.picture = path / "comparison.csv", path / "comparison.png"
        self.page, self.forest = path / "comparison.html", path / "forest.npz"
        self.heats = path / "heats"

    def config(self, model: str) -> Path:
        return self.path / "configs" / f"{model}.yaml"

    @property
    def record(self) -> Row:
        """The content of comparison.json, which is empty until the comparison is planned."""
        record = read_rows(self.record_file)[0] if self.record_file.exists() else {}
        if (version := record.get("format_version", 1)) > FORMAT_VERSION:
            raise InputError(f"{self.path} has the format version {version}. Update graphgps_ext.")
        return self.migrated(record) if record and version < FORMAT_VERSION else record

    def migrated(self, record: Row) -> Row:
        """Describe an earlier comparison, in which there were no heats and all were finalists."""
        terms = dict(record["terms"])
        minutes, seeds = terms.pop("--minutes"), terms["--seeds"]
        if record.get("format_version", 1) == 1:  # It keeps the defaults of release 0.1.
            record["kept"] = {"dataset.version": 1} | VERSION_1_LAYERS
            if self.config("mlp").exists():
                stored = dict(flatten(read_settings(self.config("mlp"))))
                chosen = stored.keys() & {"metric_best", "train.train_parts"}
                record["kept"] |= {key: stored[key] for key in chosen}
        kept = record.get("kept", {}) | EARLIER_DESIGN
        changed = {"terms": terms, "kept": kept, "seeds": seeds, "minutes": minutes}
        return record | changed | {"format_version": FORMAT_VERSION}

    def check_is_free(self, models: Iterable[str]) -> None:
        """Refuse a folder in which a new comparison would replace someone's files."""
        for path in self.table, self.picture, self.page, self.forest, *map(self.config, models):
            if path.exists():
                raise InputError(f"{path} exists, and would be replaced. Choose another --out.")

    def note(self, **facts: object) -> None:
        write_rows(self.record_file, [{"format_version": FORMAT_VERSION} | self.record | facts])
