"""`graphgps-ext tune`: a search over config keys, which never sees the test split."""

from graphgps_ext.tuning.search import tune

__all__ = ["tune"]
