"""Tables and pictures of finished runs."""

from graphgps_ext.report.summary import report

__all__ = ["report"]
