"""Behaviours as the plain numbers that `edge.bank` runs, on a host or on a robot."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edge.regions import UNSEEN
from host.arrays import Floats
from host.behaviours.definitions import ANY_AREA, ANYONE, Behaviour, Definitions, Kind, State
from host.cues import places
from host.errors import InputError
from host.recording import Landmarks

Table = dict[str, Any]

STRAY = 0.01  # the likelihood of a state outside its regions
ELSEWHERE = 0.3  # that of a state with no regions, which stands for all other behaviour
_LAPSE = 0.01  # the least share of a state's exits that reject
# Every behaviour has these two reject states. The first explains a subject who is simply found in
# the regions of the later stages, so that being there counts only by way of the earlier ones.
_IMPLIED = ("never began", "stopped")


def chain_table(kinds: Sequence[Kind], start: Floats, transition: Floats, tick: float) -> Table:
    """What a bank needs to know of the states, whatever they observe."""
    kind = np.array(kinds)
    accepts, rejects = kind == "accept", kind == "reject"
    return {
        "kinds": list(kinds),
        "start": start.tolist(),
        "inflow": transition.T.tolist(),
        "rejecting": (rejects * 1.0).tolist(),
        "progress": (np.array([accepts | (kind == "intermediate"), accepts]) * 1.0).tolist(),
        "outlook": outlook(kinds, transition, tick).tolist(),
    }


def outlook(kinds: Sequence[str], transition: Floats, tick: float) -> Floats:
    """For each state, the chance of reaching an accept state, and that chance times the wait.

    Both are linear in a belief. An initial state has no execution in progress, so it scores 0.
    """
    kind = np.array(kinds)
    passing = kind == "intermediate"
    visits = np.linalg.inv(np.eye(passing.sum()) - transition[passing][:, passing])
    chance, wait = (kind == "accept") * 1.0, np.zeros(len(kind))
    chance[passing] = visits @ transition[passing] @ chance
    wait[passing] = visits @ chance[passing] * tick
    return np.array([chance, wait])


def written_table(name: str, behaviour: Behaviour, smoothing: float, tick: float) -> Table:
    names = [*behaviour.states, *_IMPLIED]
    states = [*behaviour.states.values(), State(kind="reject"), State(kind="reject")]
    transition = np.eye(len(states))
    for row, state in zip(transition, states, strict=True):
        if state.kind != "reject":
            exits = np.array([*(state.next.get(other, 0.0) for other in behaviour.states), 0, 0])
            exits[-2 if state.kind == "initial" else -1] = max(1 - exits.sum(), _LAPSE)
            # However slow the ticks, a state can outlast one.
            row += min(-math.expm1(-tick / state.seconds), 0.5) * (exits / exits.sum() - row)
    # Most instances start at a moment when the behaviour cannot, so half the belief says so.
    start = np.array([state.kind == "initial" for state in states]) * 1.0
    start[-2] = start.sum()

    # Observations closer than the smoothing are not independent. So rates do not change verdicts.
    share = min(tick / smoothing, 1.0)
    every = max(round(behaviour.every / tick), 1)
    return chain_table([state.kind for state in states], start / start.sum(), transition, tick) | {
        "name": name,
        "states": names,
        "every": every,
        "slots": max(round(behaviour.timeout / (every * tick)), 2),
        "reach": [behaviour.start, behaviour.accept],
        "reject": behaviour.reject,
        "horizon": behaviour.horizon,
        "measures": behaviour.measures,
        "regions": [
            [[m, max(low, -UNSEEN), min(high, UNSEEN)] for m, (low, high) in bounds.items()]
            for bounds in behaviour.regions.values()
        ],
        "sees": (_emissions(behaviour, states) ** share).tolist(),
    }


def _emissions(behaviour: Behaviour, states: Sequence[State]) -> Floats:
    """The likelihood of each region, and last of none, in each state."""
    observations = [*behaviour.regions, ""]
    sees = np.array([[state.regions.get(o, STRAY) for o in observations] for state in states])
    kind = np.array([state.kind for state in states])
    second = {name for state in states if state.kind == "initial" for name in state.next}
    follows = np.array([name in second for name in (*behaviour.states, *_IMPLIED)])
    opening = sees[(kind == "initial") | (follows & (kind == "intermediate"))].max(axis=0)
    anyhow, accepting = sees[kind != "reject"].max(axis=0), sees[kind == "accept"].max(axis=0)

    sees[[not state.regions for state in states]] = ELSEWHERE
    sees[-2] = np.maximum(ELSEWHERE, anyhow * (opening < ELSEWHERE))
    sees[-1, (accepting == accepting.max()) & (accepting > opening)] = STRAY
    return sees


def kalman_table(definitions: Definitions, tick: float) -> Table:
    """Kalata's closed form of the gains, where smoothing² is position noise over acceleration."""
    index = (tick / definitions.smoothing * 2) ** 2
    root = 4 / (4 + index + math.sqrt(8 * index + index**2))
    gains = [1 - root**2, 2 * (1 - root) ** 2]
    jump = definitions.top_speed * max(tick, definitions.smoothing)
    return {"tick": tick, "gains": gains, "jump": jump}


def placed(definitions: Definitions, landmarks: Landmarks) -> Iterator[tuple[str, Behaviour]]:
    """The behaviours by name, with a copy for each area of one that is about any area."""
    for name, behaviour in definitions.behaviours.items():
        if behaviour.place == ANY_AREA:
            for area in (area for area, landmark in landmarks.items() if landmark.outline):
                yield name, behaviour.model_copy(update={"place": area})
        else:
            yield name, behaviour


def landmark_for(behaviour: Behaviour, landmarks: Landmarks, squad: str) -> str | None:
    """The name of the landmark that is a behaviour's place for a squad, if there is one."""
    name = places.name_of(behaviour.place or "", landmarks, squad)
    return name if name in landmarks else None


def outline(landmarks: Landmarks, name: str | None) -> list[list[float]]:
    """A place as `edge.regions.View` takes it."""
    if name is None:
        return []
    landmark = landmarks[name]
    return [[landmark.x, landmark.y], *map(list, landmark.outline)]


def squad_outline(landmarks: Landmarks, role: str, squad: str) -> list[list[float]]:
    """Of the landmark that plays a role for a squad; empty if there is none."""
    name = places.name_of(role, landmarks, squad)
    return outline(landmarks, name if name in landmarks else None)


def no_place(name: str, behaviour: Behaviour) -> InputError:
    wanted = str(behaviour.place).replace(places.OWN, "<squad>_").replace(places.OTHER, "<squad>_")
    return InputError(f"behaviour '{name}' needs the landmark '{wanted}': give --landmarks FILE")


def onboard_settings(
    definitions: Definitions, tick_ms: int, landmarks: Landmarks | None = None, squad: str = ""
) -> Table:
    """What `edge.bank.Onboard` takes, for a robot of one squad."""
    landmarks, tick = landmarks or {}, tick_ms / 1000
    objects = {behaviour.object for behaviour in definitions.behaviours.values()} - {None, ANYONE}
    if len(objects) > 1:
        raise InputError(f"a robot follows one object, and these behaviours have {len(objects)}")
    tables = []
    for name, behaviour in placed(definitions, landmarks):
        place = landmark_for(behaviour, landmarks, squad)
        if behaviour.place and place is None:
            raise no_place(name, behaviour)
        view = {"place": outline(landmarks, place), "needs_object": bool(behaviour.object)}
        tables.append(written_table(name, behaviour, definitions.smoothing, tick) | view)
    return kalman_table(definitions, tick) | {"behaviours": tables}
