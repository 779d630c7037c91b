"""GraphGym's global config. Import-linter limits who may import it from here."""

from torch_geometric.graphgym.config import assert_cfg, cfg, set_cfg

__all__ = ["assert_cfg", "cfg", "set_cfg"]
