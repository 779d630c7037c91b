"""Letting a host resume in any epoch."""

from torch_geometric.graphgym.utils import epoch as schedule


def evaluate_after_resuming() -> None:
    """Make a resumed run evaluate its first epoch. Call it before the host's imports.

    In an epoch without evaluation, hosts repeat the last scores, which a resumed run lacks.
    """
    is_due, latest, first = schedule.is_eval_epoch, -1, 0

    def is_eval_epoch(epoch: int) -> bool:
        nonlocal latest, first
        if epoch not in (latest, latest + 1):
            first = epoch
        latest = epoch
        return epoch == first or is_due(epoch)

    schedule.is_eval_epoch = is_eval_epoch
