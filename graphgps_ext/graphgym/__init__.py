"""The plugin: the registry of layers, their options in GraphGym's `cfg`, and their adapters."""

from graphgps_ext.graphgym.plugin import register_layer, register_plugin
from graphgps_ext.graphgym.registry import Diagnostics

__all__ = ["Diagnostics", "register_layer", "register_plugin"]
