"""Many configs and seeds in one go, on this machine or through SLURM: what `run_lrgb.sh` runs."""

from graphgps_ext.suite.cluster import Resources, submit
from graphgps_ext.suite.hosted import Host
from graphgps_ext.suite.local import run_here
from graphgps_ext.suite.plan import STAGES, Suite, choose_configs, named_configs

__all__ = [
    "STAGES",
    "Host",
    "Resources",
    "Suite",
    "choose_configs",
    "named_configs",
    "run_here",
    "submit",
]
