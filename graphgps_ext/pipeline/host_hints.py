"""Errors about what only a host implements, which say how to use one."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from graphgps_ext.errors import InputError, check_choice

USE_A_HOST = "What only GraphGPS implements runs with: graphgps-ext host PATH/main.py --cfg ..."


@contextmanager
def pointing_to_a_host() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} {USE_A_HOST}") from error


def check_built_in(what: str, name: object, known: Collection[str]) -> None:
    """Check an option of which a host has more values than our own commands."""
    with pointing_to_a_host():
        check_choice(what, name, known)
