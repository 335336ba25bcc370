"""A real `teamcue serve` on loopback, for the benchmarks and tests that load it or kill it."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from host.live.site import Site
from host.live.source import SiteSource


@contextmanager
def served(
    site: Site, wait: bool = True, prelude: str = "", **options: Any
) -> Iterator["subprocess.Popen[str]"]:
    """The host's process, once it is ready. Leaving kills it, as `kill -9` does.

    `prelude` is Python that the process runs first.
    """
    start = ["-c", f"{prelude}\nfrom host.cli import main; main()"] if prelude else ["-m", "host"]
    command = [sys.executable, *start, "serve", str(site.folder)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True} | options
    with subprocess.Popen(command, **options) as process:
        try:
            if wait and "ready" not in (process.stdout.readline() if process.stdout else ""):
                raise RuntimeError("the host did not start")
            yield process
        finally:
            process.kill()


def await_labels(site: Site, until: int, patience: float = 60) -> None:
    """Wait until every tick up to a time is labelled, and nothing is stale."""
    deadline = time.monotonic() + patience
    with closing(SiteSource(site.folder)) as source:
        while (at := source.progress())["stale_stretches"] or (at["labelled"] or 0) < until / 1000:
            if time.monotonic() > deadline:
                raise TimeoutError("the labels did not catch up")
            time.sleep(0.02)


def megabytes(pid: int) -> float:
    """The resident memory of a process and its children, on Linux."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * 4096 / 1e6 + sum(map(megabytes, children(pid)))


def eventually(find: Callable[[], Any], patience: float = 60) -> Any:
    deadline = time.monotonic() + patience
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(0.05)
    return found


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for one in lists for child in one.read_text().split()]
