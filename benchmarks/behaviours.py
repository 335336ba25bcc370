"""The behaviour bank against hmmlearn, on 22 players and the four soccer behaviours at 30 Hz."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from benchmarks.timing import race, table
from host.arrays import run_starts
from host.behaviours.narrator import Narrator
from host.formats import read_recording
from host.pipeline import Playback
from host.recording import Coded, Recording
from host.ticks import Poses

TICK = 33
TICKS = 1800
SAMPLE = 100  # hmmlearn's live cost is measured at one tick in so many


def at_30_hz(match: Recording) -> Recording:
    t = np.arange(TICKS) * TICK / 1000
    tracks = [match[match.subject.codes == code] for code in range(len(match.subject.names))]
    x, y = (np.concatenate([np.interp(t, one.t, vars(one)[a]) for one in tracks]) for a in "xy")
    subject = Coded(np.repeat(np.arange(len(tracks)), TICKS), match.subject.names)
    return Recording(match.name, np.tile(t, len(tracks)), subject, match.squads, x, y)


class Peer:
    """One behaviour as hmmlearn's HMM. It is handed the observations, which the bank must make."""

    def __init__(self, bank, seen) -> None:
        self.every, self.slots = bank.table["every"], bank.table["slots"]
        sees = np.array(bank.table["sees"])
        gaps = np.abs(seen.likelihood[:, None] - sees[:, :, None]).sum(axis=0)
        self.observed = gaps.argmin(axis=0).reshape(TICKS, -1).T  # [lane, tick]
        # Rows must sum to 1 there, so a symbol that never comes takes up the rest.
        sees /= sees.sum(axis=1).max()
        self.model = CategoricalHMM(len(sees), implementation="scaling")
        self.model.emissionprob_ = np.column_stack([sees, (1 - sees.sum(axis=1)).clip(0)])
        self.model.startprob_ = np.array(bank.table["start"])
        self.model.transmat_ = np.array(bank.table["inflow"]).T
        self.samples = []  # the live instances' observations at some ticks

    def check(self, count: int, belief: np.ndarray) -> None:
        """Note the instances that are alive at a tick, and compare their state probabilities."""
        lanes, slots = np.nonzero(belief[-1] * (belief[-1] < 1))
        newest = count // self.every
        births = (newest - (newest - slots) % self.slots) * self.every
        runs = [
            self.observed[lane, born : count + 1] for lane, born in zip(lanes, births, strict=True)
        ]
        if runs:
            self.samples.append(_joined(runs))
            symbols, lengths = self.samples[-1]
            theirs = self.model.predict_proba(symbols, lengths)[np.cumsum(lengths) - 1]
            np.testing.assert_allclose(belief[:, lanes, slots].T, theirs, atol=1e-9)

    def live(self) -> None:
        for symbols, lengths in self.samples:
            self.model.predict_proba(symbols, lengths)

    def once(self) -> None:
        life, births = self.every * self.slots, range(0, TICKS, self.every)
        self.model.score(*_joined([row[b : b + life] for row in self.observed for b in births]))


def _joined(runs: list[np.ndarray]) -> tuple[np.ndarray, list[int]]:
    return np.concatenate(runs)[:, None], [len(run) for run in runs]


def each_tick(poses: Poses) -> Iterator[tuple[Poses, int]]:
    starts = run_starts(poses.time)
    for begin, end in pairwise(starts):
        yield poses[begin:end], int(poses.time[begin])


def main(folder: Path = Path("../shared/data/soccer")) -> None:
    recording = at_30_hz(read_recording(folder / "match-1.csv.gz"))
    playback = Playback.of(recording, landmarks=folder / "landmarks.json", behaviours="soccer")
    roster = playback.engine().roster

    def new_narrator() -> Narrator:
        return Narrator(TICK, playback.setup.behaviours, playback.setup.landmarks)

    resampler = new_narrator().source.resampler
    numbers = np.array([roster.numbers[name] for name in recording.subject.names])
    resampler.add(recording[np.argsort(recording.t, kind="stable")].positions(numbers))
    poses = resampler.close(resampler.horizon)

    narrator = new_narrator()
    seen = new_narrator().source.sight(np.unique(poses.time), poses, roster)
    peers = [Peer(*pair) for pair in zip(narrator.banks, seen, strict=True)]
    for count, (tick, time) in enumerate(each_tick(poses)):
        narrator.follow(tick, roster, time)
        if count % SAMPLE == SAMPLE // 2:
            for peer, bank in zip(peers, narrator.banks, strict=True):
                peer.check(count, bank.by_lane())

    def tick_by_tick() -> None:
        narrator = new_narrator()
        for tick, time in each_tick(poses):
            narrator.follow(tick, roster, time)

    blocks, singly, live, once = race(
        lambda: new_narrator().follow(poses, roster, int(poses.time[-1])),
        tick_by_tick,
        lambda: [peer.live() for peer in peers],
        lambda: [peer.once() for peer in peers],
        rounds=3,
    )
    seconds = {
        "teamcue, from poses to events, in blocks": blocks,
        "teamcue, from poses to events, one tick a call": singly,
        f"hmmlearn, each live instance at each tick (1 tick in {SAMPLE}, scaled)": live * SAMPLE,
        "hmmlearn, each instance once, in hindsight, with no state probabilities": once,
    }
    table(
        "22 subjects, 4 behaviours, 16 instances of each, 30 Hz",
        ("Method", "Microseconds a tick", "Times real time", "Against the first"),
        (
            (name, f"{s / TICKS * 1e6:,.0f}", f"{TICKS * TICK / 1000 / s:.3g}", f"{s / blocks:.3g}")
            for name, s in seconds.items()
        ),
    )


if __name__ == "__main__":
    main()
