"""A real `teamcue serve` on loopback, for the benchmarks and tests that load it or kill it."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from host.live.site import Site
from host.live.source import SiteSource


@contextmanager
def served(site: Site, wait: bool = True, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    """The host's process, once it is ready. Leaving kills it, as `kill -9` does."""
    command = [sys.executable, "-m", "host", "serve", str(site.folder)]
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
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for one in lists for child in one.read_text().split()]
    return pages * 4096 / 1e6 + sum(map(megabytes, children))
