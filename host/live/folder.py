"""A site's small files, and the lock that gives it one host."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from host.errors import InputError
from host.formats.output import replacing


def write_durably(path: Path, content: bytes) -> None:
    """Whole or not at all, even through a power cut."""
    with replacing(path) as draft:
        draft.write_bytes(content)
        sync(draft)
    sync(path.parent)


def sync(path: Path) -> None:
    with _opened(path) as handle:
        os.fsync(handle)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty: give a new folder")


@contextmanager
def hosting(folder: Path) -> Iterator[None]:
    """Be the site's only host. The system frees the lock when the process ends, however it ends."""
    with _opened(folder) as handle:
        for _ in range(20):  # `is_hosted` takes it for a moment
            if _lock(handle, fcntl.LOCK_EX):
                yield
                return
            time.sleep(0.02)
    raise InputError(f"{folder} is being served already: stop that host first")


def is_hosted(folder: Path) -> bool:
    with _opened(folder) as handle:
        return not _lock(handle, fcntl.LOCK_SH)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    handle = os.open(path, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)


def _lock(handle: int, kind: int) -> bool:
    try:
        fcntl.flock(handle, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
