"""A progress bar on a terminal, and plain lines in logs."""

import sys
from typing import Literal

from tqdm import tqdm

from graphgps_ext.common.config import Config
from graphgps_ext.machine.files import writing
from graphgps_ext.results.digits import score_text
from graphgps_ext.results.folders import RunFolder
from graphgps_ext.results.rows import Row

# "auto" is a bar on a terminal, and lines elsewhere. A run keeps its log in any case.
Display = Literal["auto", "bar", "silent"]


class Progress:
    def __init__(self, run: RunFolder, config: Config, display: Display) -> None:
        self.log_file, self.title = run.path / "logging.log", run.title
        self.metric, self.is_silent = config.metric_best, display == "silent"
        self.on_terminal = display == "bar" or (display == "auto" and sys.stdout.isatty())
        self.bar = tqdm(
            desc=self.title,
            total=config.optim.max_epoch,
            unit="epoch",
            file=sys.stdout,
            leave=False,
            dynamic_ncols=True,
            disable=not self.on_terminal,
        )

    def epoch(self, rows: dict[str, Row], best: dict[str, Row]) -> None:
        train = rows["train"]
        scored = {split: row[self.metric] for split, row in rows.items() if self.metric in row}
        scores = "".join(f", {split} {score_text(score)}" for split, score in scored.items())
        seconds = sum(row["time_epoch"] for row in rows.values())
        loss = f"loss {score_text(train['loss'])}"
        self.say(
            f"epoch {train['epoch']}: {loss}; {self.metric}{scores[1:]}; "
            f"best epoch {best['val']['epoch']}; {seconds:.2f} s",
            shown=not self.on_terminal,
        )
        summary = f"{loss}, best val {self.metric} {score_text(best['val'][self.metric])}"
        self.bar.set_postfix_str(summary, refresh=False)
        self.bar.update()

    def batch(self, done: int, count: int) -> None:
        if self.on_terminal and count > 1:
            self.bar.set_description(f"{self.title}, batch {done}/{count}")

    def say(self, message: str, shown: bool = True) -> None:
        with writing(self.log_file), self.log_file.open("a", encoding="utf-8") as file:
            print(message, file=file)
        if shown and not self.is_silent:
            self.bar.write(f"{self.title}: {message}", file=sys.stdout)
            sys.stdout.flush()

    def close(self) -> None:
        self.bar.close()
