"""Plain errors from PyG's data sets."""

from pathlib import Path
from typing import Any

from graphgps_ext.errors import InputError


def with_plain_errors(dataset: type) -> type:
    """Make a data set say which files to put where, when it cannot get or read them."""

    class WithPlainErrors(dataset):
        def download(self) -> None:
            try:
                super().download()
            except Exception as error:  # Each HTTP library has errors of its own.
                raise InputError(
                    f"The data is missing, and its download failed ({error}). {self.remedy()}"
                ) from error

        def process(self) -> None:
            try:
                super().process()
            except Exception as error:
                raise InputError(f"The data cannot be read ({error!r}). {self.remedy()}") from error

        def __reduce__(self) -> tuple[Any, ...]:
            """Pickle it as the plain class, which a worker that is not forked can import."""
            return object.__new__, (dataset,), vars(self)

        def remedy(self) -> str:
            files = "".join(f"\n  {Path(path).resolve()}" for path in self.raw_paths)
            source = getattr(self, "url", "its authors")
            return f"Fetch it from {source}, or change dataset.dir, so that these exist:{files}"

    return WithPlainErrors
