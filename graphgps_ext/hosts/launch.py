"""`graphgps-ext host`: a checkout's own `main.py`, with our layers, patches and messages."""

from __future__ import annotations

import builtins
import io
import logging
import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from unittest.mock import patch

from torch.nn import Module
from torch_geometric.graphgym import loader, model_builder, register
from yacs.config import CfgNode

from graphgps_ext.common.config import Config
from graphgps_ext.common.config_files import (
    find_config,
    flatten,
    given_keys,
    merge_config,
    merge_overrides,
    merge_settings,
)
from graphgps_ext.errors import InputError, blaming, check_choice
from graphgps_ext.graphgym import register_plugin
from graphgps_ext.graphgym.budget import NO_BUDGET, count_with
from graphgps_ext.graphgym.global_config import assert_cfg, cfg
from graphgps_ext.graphgym.layer_defaults import announce_layer_defaults
from graphgps_ext.hosts.attach import attach_when_configured
from graphgps_ext.hosts.drift_patches import patch_after_import, patch_before_import
from graphgps_ext.hosts.explaining import refuse_question, run_script, verified
from graphgps_ext.hosts.keeping_results import RunFolders, check_experiment, guard_writes
from graphgps_ext.hosts.resuming import evaluate_after_resuming
from graphgps_ext.machine.cores import default_threads

T = TypeVar("T")
IDLE = {"accelerator": "cpu", "device": "cpu", "wandb.use": False, "train.auto_resume": False}
LAYER_KEYS = "gnn.layer_type", "gt.layer_type"


def find_main(main: Path) -> Path:
    script = (main / "main.py" if main.is_dir() else main).resolve()
    if not script.is_file() or script.suffix != ".py":
        raise InputError(f"{script} is no Python file. Name the main.py of a GraphGPS checkout.")
    return script


class BuiltModel(NamedTuple):
    """What a host has at hand just before it would train. GraphGym's `cfg` is still its own."""

    model: Module
    build: Callable[[], Module]
    test_graphs: Any
    config: Config  # as it was loaded, before the data changed it


class _Stop(BaseException):
    """Leaves a host's main.py, past any `except Exception` in it."""


@dataclass
class Session:
    """One execution of a host's main.py. With a `task`, that takes the place of its training."""

    task: Callable[[BuiltModel], None] | None = None
    swapped: dict[str, Any] = field(default_factory=dict)  # layers that the command line replaced
    folders: RunFolders | None = None
    config: Config | None = None
    graphs: Any = None

    def load_config(self, settings: CfgNode, arguments: Namespace) -> None:
        """Stand in for GraphGym's `load_cfg`, with plain errors. The host's imports are done."""
        patch_after_import()
        path = find_config(arguments.cfg_file)
        settings.num_threads = default_threads(settings.num_threads)
        merge_config(settings, path, [])
        own = dict(flatten(settings))
        merge_overrides(settings, arguments.opts)
        now = dict(flatten(settings))
        self.swapped = {key: own[key] for key in LAYER_KEYS if own.get(key) != now.get(key)}
        announce_layer_defaults(given_keys(path, arguments.opts))
        with blaming(path):
            check_choice("model.type", settings.model.type, register.network_dict)
        assert_cfg(settings)
        self.config = Config(settings)
        if self.task is not None:  # It needs no GPU, and must not log.
            merge_settings(settings, {k: v for k, v in IDLE.items() if k in now}, "the task")
        else:
            check_experiment(file := Path(arguments.cfg_file), getattr(arguments, "repeat", 1))
            self.folders = RunFolders(file)

    def load_dataset(self, load: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.folders is not None:
            self.folders.separate()
        return load(*args, **kwargs)

    def get_loader(self, get: Callable[..., Any], graphs: Any, *args: Any, **kwargs: Any) -> Any:
        self.graphs = graphs  # The last loader is that of the test split.
        return get(graphs, *args, **kwargs)

    def create_model(self, create: Callable[..., Module], *args: Any, **kwargs: Any) -> Module:
        build = partial(create, *args, **kwargs)
        swapped, self.swapped = self.swapped, {}  # Later seeds find the width fitted already.
        before = count_or_error(build, swapped) if swapped else None
        has_budget = bool(cfg.model.max_parameters or cfg.model.size_like)
        model = verified(build)
        if before is not None:
            print(swap_line(swapped, before, model, has_budget), flush=True)
        if self.task is not None and self.config is not None:
            self.task(BuiltModel(model, build, self.graphs, self.config))
            raise _Stop
        return model


def count_or_error(build: Callable[[], Module], layers: dict[str, Any]) -> int | Exception:
    """Count the parameters with the file's own layers. They are not used, so they may fail."""
    try:
        return count_with(build, layers | NO_BUDGET)
    except Exception as error:
        return error


def swap_line(
    swapped: dict[str, Any], before: int | Exception, model: Module, has_budget: bool
) -> str:
    now, count = dict(flatten(cfg)), sum(parameter.numel() for parameter in model.parameters())
    old, new = (" and ".join(layers[key] for key in swapped) for layers in (swapped, now))
    if isinstance(before, Exception):
        return f"Parameters: {count:,} with {new}. With {old} it cannot be built: {before!r}"
    advice = "" if has_budget else f" To keep the size, add: model.max_parameters {before}"
    return f"Parameters: {before:,} with {old}, and {count:,} with {new}.{advice}"


def run_host(
    main: Path, arguments: Sequence[str], task: Callable[[BuiltModel], None] | None = None
) -> None:
    """Run a checkout's main.py. With a `task`, stop it once it has a model, and do that instead."""
    script, session = find_main(main), Session(task)
    patch_process()
    with ExitStack() as undo:
        # As an attribute of the package, `config` is another module of the same name.
        undo.enter_context(
            patch.object(sys.modules[assert_cfg.__module__], "load_cfg", session.load_config)
        )
        for module, name in (
            (loader, "load_dataset"),
            (loader, "get_loader"),
            (model_builder, "create_model"),
        ):
            ours = partial(getattr(session, name), getattr(module, name))
            undo.enter_context(patch.object(module, name, ours))
        undo.enter_context(suppress(_Stop))
        run_script(script, arguments)


@cache
def patch_process() -> None:
    register_plugin()
    attach_when_configured()
    patch_before_import()
    guard_writes()
    evaluate_after_resuming()
    builtins.input = refuse_question


def with_built_model(
    main: Path, file: Path, overrides: Sequence[str], task: Callable[[BuiltModel], T]
) -> T:
    """Let a host load its data and build its model, and return what `task` makes of them.

    The host writes into a folder that is thrown away, and its output is shown only if it fails.
    """
    results, output = list[T](), io.StringIO()
    with tempfile.TemporaryDirectory() as scratch:
        arguments = ["--cfg", str(file), *overrides, "out_dir", scratch]
        try:
            with redirect_stdout(output), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "It is not recommended to directly access")  # PyG
                run_host(main, arguments, lambda built: results.append(task(built)))
        except Exception as error:
            print(output.getvalue() * (not isinstance(error, InputError)), end="")
            raise
        finally:
            logging.root.handlers.clear()  # They write to the folder and the text that are gone.
    if not results:
        raise InputError(f"{main} is not understood: it never called GraphGym's create_model.")
    return results[0]
