import numpy as np
import pandas as pd
import pytest

import host
from host.cues.objects import behaviour_cues
from host.cues.scene import Observer
from host.recording import Landmark
from host.ticks import Poses
from host.training.fit_behaviours import fit_chain
from tests.support.narration import in_pieces, narrating


def test_transitions_are_the_episodes_frequencies():
    transition, unused = fit_chain(np.repeat([1, 2, 7], [500, 250, 250]), 10_000, stages=3)
    assert unused == []
    assert [transition[1, 2], transition[2, 3], transition[3, 4]] == pytest.approx(
        [1 / 2, 1 / 2, 1 / 5], abs=0.002
    )


@pytest.mark.parametrize(
    ("lengths", "unused"),
    [([1, 2, 2], ["stage 3", "done"]), ([], ["stage 1", "stage 2", "stage 3", "done"])],
)
def test_unvisited_states_keep_proper_rows_and_are_named(lengths, unused):
    transition, named = fit_chain(np.array(lengths, int), 100, stages=3)
    assert named == unused
    assert (transition >= 0).all() and transition.sum(axis=1) == pytest.approx(1)


def drill(script, seed, rounds):
    """Two robots take turns to fetch a ball, for 2 s, and to go back. One also twitches once."""
    random = np.random.default_rng(seed)
    tracks = {"a": {}, "b": {}, "ball": {0: 0, 6 * rounds: 0}}
    for turn in range(rounds):
        home = 3 * np.exp(2j * np.pi * random.random())
        path = {1: home, 3: home / 20, 5: home}
        tracks["ab"[turn % 2]] |= {6 * turn + t: at for t, at in path.items()}
    frame = script(tracks, rate=10, seed=seed)
    turn, phase = np.divmod(frame.t.round(3), 6)
    fetching = (frame.subject == np.array(["a", "b"])[turn.astype(int) % 2]) & phase.between(
        1.05, 3.05
    )
    frame["behaviour"] = np.where(fetching, "fetch", "other")
    frame.loc[0, "behaviour"] = "twitch"
    return frame


def test_training_fills_the_column_and_narrates_each_execution(script, tmp_path, caplog):
    host.train([drill(script, 0, 16)], objects=["ball"]).save(tmp_path / "model.json")
    assert "No 'twitch' lasted long enough" in caplog.text
    exam = drill(script, 1, 6)
    labels = host.recognise(exam, host.load(tmp_path / "model.json"))
    truth = exam.behaviour[exam.subject != "ball"].to_numpy()
    assert np.mean(labels.behaviour.to_numpy() == truth) > 0.93 > np.mean(truth == "other")

    playback = narrating(exam, model=tmp_path / "model.json")
    events = playback.narrate(behaviour="fetch")
    assert [event.text for event in events] == [
        f"{name} {verb} fetch" for name in "ababab" for verb in ("starts", "completes")
    ]
    assert [event.t % 6 for event in events[1::2]] == pytest.approx([3.1] * 6, abs=0.3)

    # Across a silence, a tick at a time and restored from a snapshot, the story is the same.
    playback = narrating(exam[~exam.t.between(8, 13)], model=playback.setup.model)
    events = in_pieces(playback, (2900, 3000, 7000, 7100, 8100, 8200, 9000, 13_500))
    assert [event for event in events if "behaviour" in event.details] == playback.narrate()
    assert "b abandons fetch" in [event.text for event in events]


def cues_of(frame, turn=1, shift=0, cuts=(), names=None):
    """The cues of a frame whose site is turned and shifted, by time and first name."""
    goals = {"red_goal": -9 + 1j, "blue_goal": 8 + 0j}
    marks = {
        name: Landmark((at * turn + shift).real, (at * turn + shift).imag)
        for name, at in goals.items()
    }
    observer = Observer(100, ("<other>_goal", "<own>_goal"), ("ball",), marks)
    for name in names or sorted(set(frame.subject)):
        observer.enrol(name, "red" if name < "s3" else "blue")
    frame = frame.assign(number=frame.subject.map(observer.roster.numbers)).sort_values(
        ["t", "number"]
    )
    at = (frame.x + 1j * frame.y) * turn + shift
    velocity = (at.groupby(frame.subject).diff().fillna(0) * 10).to_numpy()
    at, zero = at.to_numpy(), np.zeros(len(frame))
    time = (frame.t * 1000).round().to_numpy(int)
    motion = at.real, at.imag, velocity.real, velocity.imag, zero, zero, zero
    poses = Poses(
        time, frame.number.to_numpy(), *motion, zero + np.angle(turn) + time / 900, zero, zero, time
    )
    parts = []
    for rows in np.split(np.arange(len(poses)), np.searchsorted(time, cuts)):
        scene = observer.observe(poses[rows], pair_up=False)
        cues = behaviour_cues(scene, {"top_speed": 3.0, "fades": {"ball": 0.9}})
        index = [scene.poses.time, np.array(observer.roster.names)[scene.poses.subject]]
        parts.append(pd.DataFrame(cues, index))
    return pd.concat(parts).sort_index()


def test_cues_are_causal_and_ignore_blocks_numbering_and_the_site_s_pose(script):
    random = np.random.default_rng(0)
    names = ["ball", *(f"s{n}" for n in range(6))]
    tracks = {name: dict(enumerate(random.uniform(-3, 3, (6, 2)) @ [1, 1j])) for name in names}
    frame = script(tracks, rate=10)
    cues = cues_of(frame)
    assert np.isfinite(cues).all(axis=None)
    assert cues_of(frame, cuts=[100, 200, 200, 1700]).equals(cues)
    assert cues_of(frame[frame.t <= 2]).equals(cues.loc[:2000])
    moved = cues_of(frame, np.exp(2j), 1e4 - 3e3j, names=names[::-1])
    assert np.isclose(moved, cues, rtol=1e-3, atol=1e-3).mean(axis=0).min() > 0.99
