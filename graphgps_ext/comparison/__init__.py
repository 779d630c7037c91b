"""`compare` and `inspect`: from a user's files to a fair table of seven models."""

from graphgps_ext.comparison.command import compare, inspect
from graphgps_ext.comparison.request import Request

__all__ = ["Request", "compare", "inspect"]
