"""Reading a stored run's settings, whichever release wrote them."""

from __future__ import annotations

from graphgps_ext.common.config import Config
from graphgps_ext.pipeline.lending import default_settings
from graphgps_ext.pipeline.migration import is_version_1, migrate_config
from graphgps_ext.results.checkpoints import Checkpoints
from graphgps_ext.results.folders import RunFolder


def stored_config(run: RunFolder, now: Config | None = None) -> Config:
    """Return a run's config in today's format, with all of today's keys. A host's stays as it is.

    `now` is a config for the same data, which helps with an old run that has no checkpoint.
    """
    written = run.written_config
    if not run.is_ours:
        return written
    about = Checkpoints(run).about() if is_version_1(written) else None
    return Config(default_settings()) | migrate_config(written, about, now)
