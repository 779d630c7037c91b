"""What the commands' parsers share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from typing import Any

CONFIG = "a YAML file, or the name of a shipped one"
OVERRIDES = "Pairs such as 'dataset.dir data' override the config."


def add_command(
    commands: Any,
    name: str,
    action: Callable[[Namespace, list[str]], None],
    summary: str,
    usage: str | None = None,
    needs: Mapping[str, str] | None = None,
    description: str | None = None,
) -> ArgumentParser:
    """Add a command, and return its parser.

    Args:
        commands, name, summary, description: As argparse takes them.
        action: Gets the arguments, and the pairs of key and value that follow them.
        usage: A command that has one takes such pairs.
        needs: The oldest versions of libraries with which it works.
    """
    options = (
        {"usage": f"%(prog)s {usage}", "description": description or OVERRIDES} if usage else {}
    )
    parser = commands.add_parser(name, help=summary, allow_abbrev=name != "lrgb", **options)
    parser.set_defaults(action=action, needs=needs, takes_overrides=bool(usage))
    return parser


def add_max_requeues(parser: ArgumentParser) -> None:
    about = "how often a SLURM job may requeue itself (default: 20)"
    parser.add_argument("--max-requeues", type=int, default=20, metavar="N", help=about)
