"""`compare`: from a user's files to a fair table of seven models."""

from graphgps_ext.comparison.command import compare
from graphgps_ext.comparison.request import Request

__all__ = ["Request", "compare"]
