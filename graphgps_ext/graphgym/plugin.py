"""What `import graphgps_ext` adds to GraphGym's registries."""

import copy
import itertools
from functools import partial

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from yacs.config import CfgNode

from graphgps_ext.graphgym.layers import LAYERS, GraphGymLayer
from graphgps_ext.graphgym.sampling import put_loader_first


def register_plugin() -> None:
    register.register_config("graphgps_ext", add_options)
    add_options(cfg)  # GraphGym filled it when it was imported, and may not do so again.
    register.register_config("graphgps_ext.loader", lambda _: put_loader_first())
    put_loader_first()
    for name in LAYERS:
        # GraphGym looks names up exactly, and any letter case is to work.
        for letters in itertools.product(*zip(name, name.upper(), strict=True)):
            register.layer_dict.setdefault("".join(letters), partial(GraphGymLayer, name))


def add_options(config: CfgNode) -> None:
    """Groups under `gnn` collide with nothing in a host, and travel with pretrained models."""
    for kind in LAYERS.values():
        for group, defaults in kind.options.items():
            config.gnn[group] = CfgNode(copy.deepcopy(defaults) | config.gnn.get(group, {}))
    config.dataset.setdefault("cache_dir", "")
