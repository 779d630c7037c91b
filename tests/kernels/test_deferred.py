import os
import weakref

import pytest
import torch

from graphgps_ext.kernels import deferred


class Event:
    """One that happens only when it is waited for."""

    waits = 0

    def query(self):
        return False

    def synchronize(self):
        Event.waits += 1


@pytest.fixture(autouse=True)
def busy_device(monkeypatch):
    monkeypatch.setattr(Event, "waits", 0)
    monkeypatch.setattr(deferred, "send", lambda tensors: (tensors, Event()))
    yield
    deferred.flush()


def test_nothing_waits_until_the_queue_is_full_and_nothing_is_lost():
    seen, count = [], deferred.MOST_UNREAD + 2
    for number in range(count):
        deferred.post(lambda value: seen.append(int(value)), torch.tensor(number))
    assert seen == [0, 1] and Event.waits == 2
    deferred.flush()
    assert seen == list(range(count))


def test_an_error_is_raised_once():
    for _ in range(2):
        deferred.post(lambda value: 1 / int(value), torch.tensor(0))
    with pytest.raises(ZeroDivisionError):
        deferred.flush()
    deferred.flush()
    assert Event.waits == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_neither_reads_nor_frees_what_it_inherits():
    seen = []
    deferred.post(seen.append, torch.tensor(0))
    event = weakref.ref(deferred._unread[0].event)
    if (child := os.fork()) == 0:
        deferred.flush()
        os._exit(event() is None or len(seen))
    assert os.waitpid(child, 0)[1] == 0
    deferred.flush()
    assert len(seen) == 1
