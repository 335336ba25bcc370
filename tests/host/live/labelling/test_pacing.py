import pytest

from host.live.labelling.pacing import Pacing


def replays(lateness_at, cost, seconds=120):
    """The seconds at which replays start. `lateness_at` says what arrives in each."""
    pacing, starts, is_stale = Pacing(), [], False
    for now in range(seconds):
        if lateness := lateness_at(now):
            pacing.note_late(lateness * 1000, now)
            is_stale = True
        if is_stale and pacing.is_due(now):
            pacing.note_start()
            pacing.note_end(cost, now)
            starts, is_stale = [*starts, now], False
    return starts


@pytest.mark.parametrize(("cost", "every"), [(0.01, 10), (0.25, 25), (9, 30)])
def test_a_phone_that_is_always_a_little_late_is_seldom_replayed(cost, every):
    assert replays(lambda _: 4, cost) == list(range(0, 120, every))


def test_a_backlog_is_replayed_once_it_is_whole_beside_a_phone_that_is_always_late():
    assert replays(lambda now: 1200 if 12 <= now < 20 else 4, 0.01, 25) == [0, 10, 20]
    assert replays(lambda now: 1200 if 3 <= now < 6 else 4, 1, 25) == [0, 6]


def test_a_backlog_that_never_ends_does_not_starve():
    assert replays(lambda _: 1200, 0.2, 70) == [20, 41, 62]
