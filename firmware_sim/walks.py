"""What a simulated device is fed: one subject's fixes, and a receiver's sentences for them."""

import operator
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce

import numpy as np

from firmware_sim.exercises import degrade, random_exercise
from host.errors import InputError
from host.recording import Recording

_SITE_RADIUS = 30_000
# A receiver says much besides its position, and a board has to read past it.
_CHATTER = (
    "GNVTG,,T,,M,0.040,N,0.075,K,A",
    "GNGSA,A,3,29,20,18,16,13,26,,,,,,,1.50,0.90,1.20",
    *(f"GPGSV,3,{part},12,05,11,047,31,10,29,224,40,13,22,062,23,15,40,094,35" for part in "123"),
)


def made_up_walk(interval_ms: int = 1000) -> Recording:
    """300 fixes with a receiver's error, some 2 km from the site's origin."""
    walk = busiest_track(degrade(random_exercise(0, seconds=300), 0, intervals=(1, 1)))
    t = np.arange(len(walk)) * interval_ms / 1000
    x, y = (np.interp(t, walk.t - walk.t[0], axis) for axis in (walk.x, walk.y))
    return replace(walk, name="a made-up walk", t=t, x=x + 1500, y=y - 1500)


def busiest_track(recording: Recording) -> Recording:
    """The subject with the most fixes, each once and in order, on a site around them."""
    track = recording[recording.subject.codes == np.bincount(recording.subject.codes).argmax()]
    track = track[np.unique(track.milliseconds, return_index=True)[1]]
    if len(track) < 2:
        raise InputError(f"{recording.name}: no subject has two fixes")
    if max(abs(track.x[0]), abs(track.y[0])) > _SITE_RADIUS:  # such as a national grid's metres
        return replace(track, x=track.x - track.x[0], y=track.y - track.y[0])
    return track


def sentence(text: str) -> bytes:
    return f"${text}*{reduce(operator.xor, text.encode()):02X}\r\n".encode()


def sentences(unix_ms: int, lat: float, lon: float, chatter: bool = True) -> bytes:
    """What a common receiver says for one fix: as it comes, or once told to stop its chatter."""
    moment = datetime.fromtimestamp(unix_ms // 1000, UTC)
    time = f"{moment:%H%M%S}.{unix_ms % 1000:03}"
    place = f"{_angle(lat, 2)},{'NS'[lat < 0]},{_angle(lon, 3)},{'EW'[lon < 0]}"
    texts = [f"GNRMC,{time},A,{place},2.340,77.52,{moment:%d%m%y},,,A"]
    if chatter or moment.second % 5 == 0:
        texts.append(f"GNGGA,{time},{place},1,08,0.90,83.1,M,45.5,M,,")
    texts += _CHATTER * chatter
    return b"".join(map(sentence, texts))


def _angle(degrees: float, digits: int) -> str:
    whole, rest = divmod(round(abs(degrees) * 60e5), 60 * 10**5)
    return f"{whole:0{digits}}{rest / 1e5:08.5f}"
