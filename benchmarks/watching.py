"""What alerts and a plan cost: on a large site second by second, and on a day's file at once."""

import time

import numpy as np
import tomli_w

from benchmarks.timing import race, table
from host import snapshot
from host.plans.monitor import PlanWatcher
from host.recording import Landmark
from tests.support.search_days import SECONDS, search_day
from tests.support.watched import NAMES, Scene

PARTY, TASKS, WATCHED = 20, 100, 60  # members; tasks; seconds
KINDS = {
    "no plan": None,
    "searches": lambda party: {"party": party, "covers": 0.8, "width": 20},
    "timed tasks of parties": lambda party: {"party": party, "lasts": 3600},
    "timed tasks of anyone": lambda _: {"activity": "still", "size": [2, 30], "lasts": 3600},
}


def site(count: int, kind: str) -> Scene:
    """Parties walk in line across areas of their own, with a fix each second."""
    random, scene, t = np.random.default_rng(0), Scene(WATCHED, landmarks={}), np.arange(WATCHED)
    parties, tasks = [], []
    for number in range(count // PARTY):
        name, x, y = f"party {number}", 500.0 * (number % 25), 500.0 * (number // 25)
        members = [f"{number}-{member}" for member in range(PARTY)]
        for rank, member in enumerate(members):
            error = 2 * random.normal(size=2 * WATCHED).view(complex)
            scene.fixes(member, t + random.random(), complex(x, y + 15 * rank) + t + error, 5)
        outline = ((x, y), (x + 400, y), (x + 400, y + 400), (x, y + 400))
        scene.landmarks[name] = Landmark(x, y, outline)
        parties.append({"name": name, "members": members, "base": "party 0", "due": 7200})
        if KINDS[kind] and number < TASKS:
            tasks.append({"name": name, "at": name, "deadline": 7200} | KINDS[kind](name))
    return scene.follow(tomli_w.dumps({"party": parties, "task": tasks})) if tasks else scene


def site_row(count: int, kind: str) -> list[object]:
    scene = site(count, kind)
    watcher, blocks = PlanWatcher(scene.landmarks, NAMES, "UTC"), scene.blocks(range(WATCHED))
    for block in blocks[: WATCHED // 2]:
        watcher.watch(block)
    began = time.process_time()
    for block in blocks[WATCHED // 2 :]:
        watcher.watch(block)
    second = (time.process_time() - began) / (WATCHED // 2)
    saved = snapshot.save(watcher)
    others = race(
        watcher.status,
        lambda: snapshot.restore(PlanWatcher(scene.landmarks, NAMES, "UTC"), saved),
        clock=time.process_time,
    )
    return [count, kind, *(f"{1000 * one:.1f}" for one in (second, *others)), len(saved) // 1000]


def main() -> None:
    table(
        f"CPU milliseconds, at 1 Hz, in parties of {PARTY} with up to {TASKS} tasks",
        ["People", "Plan", "Each second", "Status", "Restoring", "Snapshot, kB"],
        (site_row(count, kind) for count in (1000, 10_000) for kind in KINDS),
    )
    scene = search_day(0).scene
    (block,) = scene.blocks([SECONDS])
    (seconds,) = race(
        lambda: PlanWatcher(scene.landmarks, NAMES, "UTC").watch(block), clock=time.process_time
    )
    print(f"\nA search day of {len(block.positions):,} fixes, with its plan: {seconds:.2f} s")


if __name__ == "__main__":
    main()
