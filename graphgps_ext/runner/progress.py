"""A progress bar on a terminal, and plain lines in logs."""

import sys

from tqdm import tqdm

from graphgps_ext.files import writing
from graphgps_ext.runner.results import Row, RunFolder


class Progress:
    def __init__(self, run: RunFolder, epochs: int, metric: str, has_bar: bool) -> None:
        self.log_file, self.title, self.metric = run.path / "logging.log", run.title, metric
        self.on_terminal = has_bar and sys.stdout.isatty()
        self.bar = tqdm(
            desc=self.title,
            total=epochs,
            unit="epoch",
            file=sys.stdout,
            leave=False,
            dynamic_ncols=True,
            disable=not self.on_terminal,
        )

    def epoch(self, rows: dict[str, Row], best: dict[str, Row]) -> None:
        train = rows["train"]
        scored = {split: row[self.metric] for split, row in rows.items() if self.metric in row}
        scores = "".join(f", {split} {score:.4f}" for split, score in scored.items())
        seconds = sum(row["time_epoch"] for row in rows.values())
        self.say(
            f"epoch {train['epoch']}: loss {train['loss']:.4f}; {self.metric}{scores[1:]}; "
            f"best epoch {best['val']['epoch']}; {seconds:.2f} s",
            shown=not self.on_terminal,
        )
        summary = f"loss {train['loss']:.3f}, best val {self.metric} {best['val'][self.metric]:.4f}"
        self.bar.set_postfix_str(summary, refresh=False)
        self.bar.update()

    def batch(self, done: int, count: int) -> None:
        if self.on_terminal and count > 1:
            self.bar.set_description(f"{self.title}, batch {done}/{count}")

    def say(self, message: str, shown: bool = True) -> None:
        with writing(self.log_file), self.log_file.open("a", encoding="utf-8") as file:
            print(message, file=file)
        if shown:
            self.bar.write(f"{self.title}: {message}", file=sys.stdout)
            sys.stdout.flush()

    def close(self) -> None:
        self.bar.close()
