"""What `import graphgps_ext` adds to GraphGym's registries."""

import itertools
from functools import partial

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from yacs.config import CfgNode

from graphgps_ext.graphgym.layers import LAYERS, GraphGymLayer


def register_plugin() -> None:
    register.register_config("graphgps_ext", add_options)
    add_options(cfg)  # GraphGym filled it when it was imported, and may not do so again.
    for name in LAYERS:
        # GraphGym looks names up exactly, and any letter case is to work.
        for letters in itertools.product(*zip(name, name.upper(), strict=True)):
            register.layer_dict.setdefault("".join(letters), partial(GraphGymLayer, name))


def add_options(config: CfgNode) -> None:
    """Groups under `gnn` collide with nothing in a host, and travel with pretrained models."""
    for kind in LAYERS.values():
        for group, defaults in kind.options.items():
            config.gnn[group] = CfgNode(defaults | config.gnn.get(group, {}))
