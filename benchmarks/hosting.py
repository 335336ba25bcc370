"""Phones that flush their backlogs over HTTP, to this tree's host and to another's.

`python -m benchmarks.hosting [OTHER_TREE [FIXES_A_PHONE [ROUNDS]]]`

Each phone sends a fix and waits for the answer, which comes once the fix is on the disk. The hosts
are run by their commands, take turns, and label what they are sent meanwhile. The phones share the
machine, so they are played two ways: by one thread that costs little, and by a thread each.
"""

import json
import os
import selectors
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.timing import table
from host.live.addresses import free_port

Request = tuple[str, str, str]  # method, path, body
Phones = Callable[[int, list[list[Request]]], None]


def backlog(app: str, secret: str, phone: int, fixes: int) -> Iterator[Request]:
    now, lat = int(time.time()), 12.5 + phone // 5 * 0.01 + phone % 5 * 5e-5
    for step in range(fixes):
        t, lon = now - 10 * (fixes - step), round(45.25 + step * 1e-4, 7)
        if app == "Traccar Client":
            form = f"id=a&lat={lat}&lon={lon}&timestamp={t}&speed=2&bearing=90&accuracy=8&batt=80"
            yield "POST", f"/osmand/{secret}", form
        else:
            fix = {"_type": "location", "lat": lat, "lon": lon, "tst": t, "acc": 8, "batt": 80}
            yield "POST", f"/owntracks/{secret}", json.dumps(fix)


def one_thread(port: int, backlogs: list[list[Request]]) -> None:
    form = "{} {} HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n{}"
    with selectors.DefaultSelector() as ready, ExitStack() as stack:
        for requests in backlogs:
            left = iter([form.format(m, p, len(body), body).encode() for m, p, body in requests])
            link = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            link.sendall(next(left))
            ready.register(link, selectors.EVENT_READ, (link, left, bytearray()))
        while ready.get_map():
            for key, _ in ready.select():
                link, left, answer = key.data
                answer += link.recv(4096)
                if not answer.startswith(b"HTTP/1.1 200"):
                    raise RuntimeError(f"the host answered {bytes(answer)!r}")
                if answer.endswith(b"[]") or b"content-length: 0\r\n" in answer:
                    answer.clear()
                    if request := next(left, None):
                        link.sendall(request)
                    else:
                        ready.unregister(link)


def thread_each(port: int, backlogs: list[list[Request]]) -> None:
    def flush(requests: list[Request]) -> None:
        with closing(HTTPConnection("127.0.0.1", port)) as link:
            for method, path, body in requests:
                link.request(method, path, body.encode())
                link.getresponse().read()

    with ThreadPoolExecutor(len(backlogs)) as pool:
        list(pool.map(flush, backlogs))


def flush_rate(tree: Path, app: str, play: Phones, phones: int, fixes: int) -> tuple[float, float]:
    """Fixes a second, and the processor's microseconds that the intake spends on each."""
    teamcue, port = [sys.executable, "-m", "host"], free_port()
    options = {"cwd": tree, "env": os.environ | {"PYTHONPATH": str(tree)}, "text": True}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        site, roster = Path(folder, "site"), Path(folder, "roster.txt")
        roster.write_text("\n".join(f"walker{phone}" for phone in range(phones)))
        subprocess.run([*teamcue, "init", site, f"--port={port}"], check=True, **options)
        enrol = [*teamcue, "enrol", site, "--roster", roster, "--json"]
        cards = json.loads(subprocess.run(enrol, check=True, **options).stdout)
        backlogs = [list(backlog(app, one["secret"], n, fixes)) for n, one in enumerate(cards)]
        with subprocess.Popen([*teamcue, "serve", site], **options) as host:
            try:
                host.stdout.readline()
                began, spent = time.perf_counter(), _processor_seconds(host.pid)
                play(port, backlogs)
                seconds, spent = time.perf_counter() - began, _processor_seconds(host.pid) - spent
            finally:
                host.kill()
        with closing(sqlite3.connect(site / "record.db")) as record:
            (stored,) = record.execute("SELECT count(*) FROM positions").fetchone()
    if stored != phones * fixes:
        raise RuntimeError(f"{tree} kept {stored:,} fixes of {phones * fixes:,}")
    return stored / seconds, 1e6 * spent / stored


def _processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main(other: str | None = None, fixes: int | str = 200, rounds: int | str = 3) -> None:
    trees = [Path(__file__).resolve().parents[1], *([Path(other).resolve()] if other else [])]

    def row(app: str, play: Phones, phones: int) -> list[object]:
        each = int(fixes) * (10 if phones == 1 else 1)
        runs = [[flush_rate(t, app, play, phones, each) for t in trees] for _ in range(int(rounds))]
        medians = [[*map(median, zip(*own, strict=True))] for own in zip(*runs, strict=True)]
        cells = [f"{rate:,.0f} ({spent:.0f} µs)" for rate, spent in medians]
        ratio = [f"{medians[0][0] / medians[1][0]:.1f}"] if other else []
        return [phones, app, play.__name__.replace("_", " "), *cells, *ratio]

    cases = [
        ("Traccar Client", one_thread, 50),
        ("OwnTracks", one_thread, 50),
        ("Traccar Client", thread_each, 50),
        ("Traccar Client", one_thread, 1),
    ]
    header = ["Phones", "App", "Played by", "This tree", *(["The other", "Ratio"] if other else [])]
    title = "Backlogs over HTTP: fixes a second, and the intake's processor time for each"
    table(title, header, (row(*case) for case in cases))


if __name__ == "__main__":
    main(*sys.argv[1:])
