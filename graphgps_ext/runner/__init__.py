"""Training without a GraphGPS checkout."""

from graphgps_ext.runner.demo import demo
from graphgps_ext.runner.experiment import train

__all__ = ["demo", "train"]
