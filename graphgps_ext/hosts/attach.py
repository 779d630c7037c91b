"""Opening the closed if-chains with which a host chooses its layers.

Forks rename packages and classes, so both places are found by their shape:

- a registered network with a method `build_conv_model(name)`;
- a module class, known to a registered network's file, that takes `local_gnn_type`.

Any layer name but ours passes through untouched.
"""

import inspect
import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from torch.nn import Module
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg

from graphgps_ext.errors import InputError
from graphgps_ext.graphgym.adapters import LocalModel, ResidualBlock
from graphgps_ext.graphgym.registry import registered_name

GLOBAL_MODELS = ("None", "Transformer", "BiasedTransformer", "Performer", "BigBird")


def attach_when_configured() -> None:
    """Attach now, and on `set_cfg`, which a host calls after all its imports."""
    register.config_dict["graphgps_ext.attach"] = lambda _: attach()
    attach()


def attach() -> None:
    for network in register.network_dict.values():
        if hasattr(network, "build_conv_model"):
            _wrap(network, "build_conv_model", _with_our_blocks)
        for layer in gps_layers(network):
            _wrap(layer, "__init__", _with_our_local_models)


def is_understood(network: Any) -> bool:
    return hasattr(network, "build_conv_model") or bool(gps_layers(network))


def gps_layers(network: Any) -> list[type]:
    home = sys.modules.get(getattr(network, "__module__", ""))
    return [
        value
        for value in getattr(home, "__dict__", {}).values()
        if inspect.isclass(value)
        and issubclass(value, Module)
        and "local_gnn_type" in inspect.signature(value.__init__).parameters
    ]


def _wrap(owner: type, name: str, wrapper: Callable[[Any], Any]) -> None:
    method = getattr(owner, name)
    if not getattr(method, "attached", False):
        wrapped: Any = wraps(method)(wrapper(method))
        wrapped.attached = True
        static = isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod)
        setattr(owner, name, staticmethod(wrapped) if static else wrapped)


def _with_our_blocks(choose: Callable[..., Any]) -> Callable[..., Any]:
    def build_conv_model(*args: Any, **kwargs: Any) -> Any:
        for value in *args, *kwargs.values():
            if isinstance(value, str) and (name := registered_name(value)):
                return partial(ResidualBlock, name)
        return choose(*args, **kwargs)

    return build_conv_model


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
        if not hasattr(layer, "local_model"):
            raise InputError(
                f"This host is not understood: its {type(layer).__name__} takes local_gnn_type, "
                "but has no attribute local_model to put a layer in."
            )
        layer.local_model = LocalModel(name, arguments.get("dim_h") or cfg.gnn.dim_inner)
        vars(layer).update(local_gnn_type=given, local_gnn_with_edge_attr=False)
        layer.register_forward_pre_hook(_lend_batch, with_kwargs=True)
        return None

    return init


def _lend_batch(layer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    layer.local_model.lent_batch = args[0] if args else kwargs["batch"]
