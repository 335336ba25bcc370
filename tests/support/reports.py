"""Bodies of a board's reports, written by hand."""

import msgpack

from edge.reporter import STATUS


def status(tick=0, unix=None):
    day, time = (-1, -1) if unix is None else divmod(unix, 86_400_000)
    return msgpack.packb([{STATUS: [tick, day, time, 0, -1, -1, -1, -1, -1]}])


def frames(*fixes):
    """Each is a tick, x and y."""
    return msgpack.packb([{}, *([*fix, -1, 50, 13, 20] for fix in fixes)])
