"""A real host, with phones posting to it, under one seeded fault after another."""

import json
import random
import resource
import shutil
import struct
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from unittest.mock import patch

import numpy as np

from host.formats.projection import to_metres
from host.live import actions, backup, clock, enrolment, withdrawals
from host.live.site import Site
from tests.support.hosting import children, eventually, served

LANE = 0.01  # degrees of latitude between subjects, so that a position tells whose it is
STEPS = (-86_400_000, -3_600_000, -60_000, 0, 60_000, 3_600_000, 86_400_000)
# The host reads the error of its machine's clock from a file, and is quicker to believe it.
WRONG_CLOCK = """
import pathlib
from host.live import clock
true = clock.now
clock.now = lambda: true() + int(pathlib.Path({path!r}).read_text())
clock.STEP_PATIENCE = 500
"""


class Trial:
    def __init__(self, folder, seed):
        folder.mkdir(parents=True)
        self.root, self.folder, self.chance = folder, folder / "site", random.Random(seed)
        with Site.create(self.folder, "field", port=0, lateness=0.2) as site:
            self.port, self.token = site.settings.port, site.viewer_token
        self.running = ExitStack()
        self.secrets, self.lanes = {}, {}
        self.acknowledged = set()  # name, latitude, longitude
        self.erased = []  # bytes that no file may hold
        self.erased_fixes, self.kept = set(), None
        self.figures, self.sent = Counter(), 0
        self.set_clock(0)
        for _ in range(4):
            self.enrol()

    def enrol(self):
        name = f"walker{len(self.lanes)}"
        self.lanes[name] = 12.5 + LANE * len(self.lanes)
        with Site(self.folder) as site:
            self.secrets[name] = enrolment.enrol(site, name)["secret"]

    def set_clock(self, error):
        self.error = error
        (self.root / "clock.new").write_text(str(error))
        (self.root / "clock.new").replace(self.root / "clock")

    def start(self):
        prelude = WRONG_CLOCK.format(path=str(self.root / "clock"))
        with Site(self.folder) as site:
            self.host = self.running.enter_context(served(site, prelude=prelude))

    def stop(self):
        self.running.close()

    def ask(self, path):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as link:
            link.request("GET", path, headers={"authorization": f"Bearer {self.token}"})
            answer = link.getresponse()
            return answer.status, answer.read()

    @contextmanager
    def phones(self):
        """Each posts fixes, every one at a place of its own, for as long as this lasts."""
        done = threading.Event()

        def post():
            while not done.wait(0.1):
                for name, secret in self.secrets.items():
                    self.sent += 1
                    lat, lon = self.lanes[name] + self.sent / 7e8, 45.25 + self.sent / 3e7
                    query = f"lat={lat!r}&lon={lon!r}&timestamp={time.time_ns() // 10**6}"
                    with suppress(OSError, HTTPException):
                        if self.ask(f"/osmand/{secret}?{query}")[0] == 200:
                            self.acknowledged.add((name, lat, lon))
                            self.figures["Fixes acknowledged"] += 1

        (thread := threading.Thread(target=post)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def pause(self):
        time.sleep(self.chance.uniform(0.2, 0.7))

    # The faults

    def kill(self):
        with self.phones():
            self.pause()
            self.stop()
            self.start()

    def clock_step(self):
        is_while_down = self.chance.random() < 0.3
        with self.phones():
            if is_while_down:
                self.stop()
            self.set_clock(self.chance.choice([step for step in STEPS if step != self.error]))
            if is_while_down:
                self.start()
            time.sleep(1)

    def full_disk(self):
        def limit(size):
            for pid in [self.host.pid, *children(self.host.pid)]:
                with suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        with self.phones():
            limit(self.chance.choice([1, (self.folder / "record.db-wal").stat().st_size // 2]))
            self.pause()
            limit(resource.RLIM_INFINITY)

    def damage(self):
        self.stop()
        for path in [self.folder / "labels.db", *self.folder.glob("snapshot*")]:
            with suppress(FileNotFoundError):  # the labeller may not have ended yet
                content = path.read_bytes()
                half, noise = content[: len(content) // 2], self.chance.randbytes(len(content))
                path.unlink()
                damaged = self.chance.choice([None, b"", half, noise, half + noise[len(half) :]])
                if damaged is not None:
                    path.write_bytes(damaged)
        self.start()

    def restore(self):
        """The record is lost just after a backup, or else an older backup is put back."""
        if self.kept is None or self.chance.random() < 0.5:
            shutil.rmtree(self.root / "backup", ignore_errors=True)
            with Site(self.folder) as site:
                backup.back_up(site, self.root / "backup")
            self.kept = set(self.acknowledged), dict(self.secrets)
        self.stop()
        (self.folder / "record.db").write_bytes(b"lost")
        backup.restore(self.folder, self.root / "backup", may_lose=True)
        self.figures["Fixes newer than a restored backup"] += len(self.acknowledged - self.kept[0])
        self.acknowledged, self.secrets = self.kept[0] - self.erased_fixes, dict(self.kept[1])
        if len(self.secrets) < 8:
            self.enrol()  # who may get the number of someone that the backup lacks
        self.start()

    def erasure(self):
        name = self.chance.choice(list(self.secrets))
        marker = f"private note {self.chance.getrandbits(64)}"
        with Site(self.folder) as site:
            actions.enter(site, "sos", name, {"text": marker}, {})
            self.pause()
            theirs = {fix for fix in self.acknowledged if fix[0] == name}
            self.erased.append(marker.encode())
            for _, lat, lon in theirs:
                self.erased += [struct.pack(">d", lat), struct.pack(">d", lon)]
                if x := to_metres(lat, lon, site.origin)[0]:
                    self.erased.append(struct.pack("<d", x))
            withdrawals.erase(site, name)
            eventually(lambda: withdrawals.finish_erasures(site))
        self.erased_fixes |= theirs
        self.acknowledged -= theirs

    FAULTS = (kill, clock_step, full_disk, damage, restore, erasure)

    def check(self):
        """Once the host is well again and shows everyone where they are."""

        def is_well():
            state = json.loads(self.ask("/api/state")[1])
            subjects, is_on_time = state["subjects"], abs((state["t"] or 0) - time.time()) < 5
            self.count_misnamed([(one["name"], one.get("lat")) for one in subjects])
            fresh = [one for one in subjects if abs(one["t"] - one["age"] - time.time()) < 5]
            return is_on_time and len(fresh) == len(self.secrets) and self.ask("/health")[0] == 200

        with self.phones():
            try:
                eventually(is_well, 90)
            except TimeoutError:
                self.figures["Rounds after which the host was not well"] += 1
        history = json.loads(self.ask("/api/history")[1])
        self.count_misnamed(zip(history["name"], history.get("lat", ()), strict=False))
        with Site(self.folder) as site:
            query = "SELECT name, lat, lon FROM accepted JOIN subjects ON subject = number"
            lost = self.acknowledged - set(site.record.sql.execute(query))
        self.figures["Acknowledged fixes lost"] += len(lost)
        self.acknowledged -= lost
        for path in self.folder.rglob("*"):
            with suppress(OSError):
                self.figures["Erased values found in a file"] += _count(self.erased, path)

    def count_misnamed(self, rows):
        for name, lat in rows:
            if lat is not None:
                self.figures["Rows shown"] += 1
                self.figures["Rows under another name"] += abs(lat - self.lanes[name]) > LANE / 2


def _count(values, path):
    content = path.read_bytes()
    found = sum(value in content for value in values if len(value) != 8)
    wanted = np.frombuffer(b"".join(value for value in values if len(value) == 8), np.uint64)
    for offset in range(min(8, len(content))):
        words = np.frombuffer(content, np.uint64, (len(content) - offset) // 8, offset)
        found += int(np.isin(words, wanted).sum())
    return found


def mixed(folder, rounds, seed=0, say=lambda _: None):
    """Every fault comes once in each six rounds, in a random order."""
    trial, true_now, faults = Trial(folder, seed), clock.now, []
    with patch.object(clock, "now", lambda: true_now() + trial.error), trial.running:
        trial.start()
        trial.check()
        for _ in range(rounds):
            faults = faults or trial.chance.sample(Trial.FAULTS, len(Trial.FAULTS))
            (fault := faults.pop())(trial)
            trial.check()
            say(f"{fault.__name__}, clock {trial.error}: {dict(trial.figures)}")
    return {"Rounds after which the host was not well": 0, **trial.figures}
