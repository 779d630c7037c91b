"""Opening the closed if-chains with which a host chooses its layers.

Forks rename packages and classes, so each place is found by its shape:

- a registered network with a method `build_conv_model(name)` or `build_spatial_layer(name, ...)`;
- a module class, known to a registered network's file, that takes `local_gnn_type`;
- such a class that takes `model_types` or `model_type`, and builds modules of the second shape.

Any layer name but ours passes through untouched.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from torch.nn import Module
from torch_geometric.graphgym import register

from graphgps_ext.common.compat import HOOK_SEES_KEYWORDS, forestall_import_deadlock
from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.adapters import LocalModel, ResidualBlock, SpatialBlock
from graphgps_ext.graphgym.global_config import cfg
from graphgps_ext.graphgym.registry import registered_name

GLOBAL_MODELS = ("None", "Transformer", "BiasedTransformer", "Performer", "BigBird")
BUILDERS = {"build_conv_model": ResidualBlock, "build_spatial_layer": SpatialBlock}
BRANCHES = {"model_types", "model_type"}
PLACEHOLDER = "GCN"


def attach_when_configured() -> None:
    """Attach now, and on `set_cfg`, which a host calls after all its imports."""
    forestall_import_deadlock()
    register.config_dict["graphgps_ext.attach"] = lambda _: attach()
    attach()


def attach() -> None:
    for network in register.network_dict.values():
        for method, block in BUILDERS.items():
            if hasattr(network, method):
                _wrap(network, method, partial(_with_our_blocks, block))
        for layer in layers_taking(network, {"local_gnn_type"}):
            _wrap(layer, "__init__", _with_our_local_models)
        for layer in layers_taking(network, BRANCHES):
            _wrap(layer, "__init__", _with_our_branches)


def is_understood(network: Any) -> bool:
    has_builder = any(hasattr(network, method) for method in BUILDERS)
    return has_builder or bool(layers_taking(network, {"local_gnn_type", *BRANCHES}))


def layers_taking(network: Any, parameters: set[str]) -> list[type]:
    home = sys.modules.get(getattr(network, "__module__", ""))
    return [
        value
        for value in getattr(home, "__dict__", {}).values()
        if inspect.isclass(value)
        and Module in value.__mro__
        and not parameters.isdisjoint(inspect.signature(value.__init__).parameters)
    ]


def _wrap(owner: type, name: str, wrapper: Callable[[Any], Any]) -> None:
    method = getattr(owner, name)
    if not getattr(method, "attached", False):
        wrapped: Any = wraps(method)(wrapper(method))
        wrapped.attached = True
        static = isinstance(inspect.getattr_static(owner, name), (staticmethod, classmethod))
        setattr(owner, name, staticmethod(wrapped) if static else wrapped)


def _with_our_blocks(block: type, choose: Callable[..., Any]) -> Callable[..., Any]:
    def build(*args: Any, **kwargs: Any) -> Any:
        for value in *args, *kwargs.values():
            if isinstance(value, str) and (name := registered_name(value)):
                return partial(block, name)
        return choose(*args, **kwargs)

    return build


def _with_our_local_models(initialise: Callable[..., None]) -> Callable[..., None]:
    def init(layer: Module, *args: Any, **kwargs: Any) -> None:
        call = inspect.signature(initialise).bind(layer, *args, **kwargs)
        arguments = call.arguments
        given = arguments.get("local_gnn_type")
        if (name := registered_name(given)) is None:
            return initialise(layer, *args, **kwargs)

        arguments["local_gnn_type"] = "None"
        for spelling in GLOBAL_MODELS:
            if str(arguments.get("global_model_type", "")).lower() == spelling.lower():
                arguments["global_model_type"] = spelling
        initialise(*call.args, **call.kwargs)
        _fill(layer, given, name, arguments.get("dim_h"))
        return None

    return init


def _with_our_branches(initialise: Callable[..., None]) -> Callable[..., None]:
    """Let the host build its frame around one of its own layers, and then put ours in its place."""

    def init(layer: Module, *args: Any, **kwargs: Any) -> None:
        call = inspect.signature(initialise).bind(layer, *args, **kwargs)
        key = min(BRANCHES & call.arguments.keys(), default="")
        given = call.arguments.get(key)
        names = given if isinstance(given, list) else [given]
        if not any(map(registered_name, names)):
            return initialise(layer, *args, **kwargs)

        known = [PLACEHOLDER if registered_name(name) else str(name) for name in names]
        call.arguments[key] = known if names is given else known[0]
        initialise(*call.args, **call.kwargs)
        setattr(layer, key, given)
        frames = [m for m in layer.modules() if getattr(m, "local_gnn_type", "") == PLACEHOLDER]
        wanted = [name for name, own in zip(names, known) if own.split("__")[0] == PLACEHOLDER]
        for frame, spelling in zip(frames, wanted):
            if name := registered_name(spelling):
                _fill(frame, spelling, name, call.arguments.get("dim_h"))
        return None

    return init


def _fill(layer: Module, spelling: object, name: str, width: int | None) -> None:
    if not hasattr(layer, "local_model"):
        raise InputError(
            f"This host is not understood: its {type(layer).__name__} takes local_gnn_type, "
            "but has no attribute local_model to put a layer in."
        )
    layer.local_model = LocalModel(name, width or cfg.gnn.dim_inner)
    vars(layer).update(local_gnn_type=spelling, local_gnn_with_edge_attr=False)
    layer.register_forward_pre_hook(_lend_batch, **HOOK_SEES_KEYWORDS)


def _lend_batch(layer: Any, args: tuple[Any, ...], kwargs: Any = None) -> None:
    layer.local_model.lent_batch = args[0] if args else kwargs["batch"]
