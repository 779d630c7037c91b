"""Everything that reads GraphGym's `cfg`."""

from graphgps_ext.graphgym.plugin import register_plugin

__all__ = ["register_plugin"]
