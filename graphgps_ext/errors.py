"""Errors that the command line shows as one message, and helpers to word them."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

USE_A_HOST = "What only GraphGPS implements runs with: graphgps-ext host PATH/main.py --cfg ..."


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names the cause and the remedy."""


class StorageError(InputError):
    """Files could not be written, or are damaged or in use. No model is at fault."""


class WrongResultError(RuntimeError):
    """A back end returned numbers that an independent check has refuted."""


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of the file at fault before any `InputError`."""
    try:
        yield
    except InputError as error:
        kind = StorageError if isinstance(error, StorageError) else InputError
        raise kind(f"{source}: {error}") from error


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional library into an error that names its install extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f"Install it, or graphgps_ext with its extra '{extra}'."
        raise InputError(f"This needs the package '{error.name}'. {remedy}") from None


def suggestion(name: object, known: Collection[str]) -> str:
    """Return a sentence that names the entry of `known` nearest to `name`, or else all of them."""
    spellings = {entry.lower(): entry for entry in known}
    nearest = difflib.get_close_matches(str(name).lower(), spellings, n=1, cutoff=0.7)
    if nearest:
        return f"Did you mean '{spellings[nearest[0]]}'?"
    return f"Choose from: {', '.join(known)}."


def spelling(what: str, given: str, known: Collection[str], advice: str = "") -> str:
    """Return the entry of `known` that `given` means, in any letter case and with _ for -."""
    for name in known:
        if name.lower().replace("_", "-") == given.lower().replace("_", "-"):
            return name
    raise InputError(f"Unknown {what} '{given}'. {suggestion(given, known)}{advice}")


def listing(names: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def check_choice(what: str, name: object, known: Collection[object]) -> None:
    if name not in known:
        raise InputError(f"Unknown {what} {name!r}. {suggestion(name, [*map(str, known)])}")


def check_at_least(least: int, **counts: int) -> None:
    for name, count in counts.items():
        if count < least:
            raise InputError(f"{name} must be at least {least}, not {count}.")


def check_between(least: float, most: float, **numbers: float) -> None:
    for name, number in numbers.items():
        if not least <= number <= most:
            raise InputError(f"{name} must lie between {least} and {most}, not {number}.")


def check_dropout(**rates: float) -> None:
    for name, rate in rates.items():
        if not 0 <= rate < 1:
            raise InputError(f"{name} must lie in [0, 1), not {rate}.")


@contextmanager
def explain_out_of_memory() -> Iterator[None]:
    """Turn torch's out-of-memory errors into one that names the keys to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        signs = "out of memory", "can't allocate memory", "not enough memory"
        if isinstance(error, RuntimeError) and not any(s in str(error).lower() for s in signs):
            raise
        raise InputError(
            "There is not enough memory. Lower gnn.dim_inner, the number of layers or heads, or "
            "train.batch_size. For one large graph, set train.sampler cluster and raise "
            "train.train_parts."
        ) from error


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
