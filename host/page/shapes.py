"""The JSON that viewers get. Times are seconds, and lengths metres from the site's origin."""

from collections import Counter, defaultdict
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from host.formats.projection import to_degrees
from host.page.source import Setting, Source
from host.recording import Coded
from host.ticks import Ticks

Json = dict[str, Any]


def site(setting: Setting) -> Json:
    roster = setting.roster
    return {
        "title": setting.title,
        "live": setting.live,
        "tick": setting.tick / 1000,
        "origin": setting.origin,
        "basemap": setting.basemap,
        "labels": setting.names,
        "landmarks": {name: asdict(landmark) for name, landmark in setting.landmarks.items()},
        "subjects": [
            {"name": name, "squad": squad, "is_object": is_object}
            for name, squad, is_object in zip(
                roster.names, roster.squads, roster.is_object, strict=True
            )
        ],
    }


def state(source: Source) -> Json:
    (time, tick), span = source.present(), source.span()
    setting = source.setting()  # read last, so that its roster covers the tick
    table = columns(tick, setting)
    subjects = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    return {
        "t": None if time is None else time / 1000,
        "span": span and [end / 1000 for end in span],
        "teams": teams(subjects, setting),
        "subjects": subjects,
        "plan": source.plan(),
    }


def columns(ticks: Ticks, setting: Setting) -> Json:
    """A list for each field, with an entry for each subject at each tick."""
    roster = setting.roster
    table = {
        "t": ticks.time / 1000,
        "name": np.array(roster.names, object)[ticks.subject],
        "squad": np.array(roster.squads, object)[ticks.subject],
        "is_object": np.array(roster.is_object)[ticks.subject],
        **{name: getattr(ticks, name).round(2) for name in ("x", "y", "vx", "vy", "age")},
    }
    if setting.origin:
        lat, lon = to_degrees(ticks.x, ticks.y, setting.origin)
        table |= {"lat": lat.round(7), "lon": lon.round(7)}
    for column, codes in ticks.labels.items():
        labels = codes if column == "team" else Coded(codes, setting.names[column]).text()
        table[column] = np.where(codes < 0, None, labels)  # type: ignore[call-overload]
        table[f"{column}_confidence"] = ticks.confidence[column].round(3)
    return {name: values.tolist() for name, values in table.items()}


def teams(subjects: list[Json], setting: Setting) -> list[Json]:
    """Each team's members, centre and commonest activity. Someone alone is a team of one."""
    by_id = defaultdict(list)
    for subject in subjects:
        if subject.get("team") is not None:
            by_id[subject["team"]].append(subject)
    found = [
        {
            "team": team,
            "members": [member["name"] for member in members],
            "squad": members[0]["squad"],
            "activity": Counter(member.get("activity") for member in members).most_common(1)[0][0],
            **{axis: round(fmean([member[axis] for member in members]), 2) for axis in "xy"},
        }
        for team, members in sorted(by_id.items())
    ]
    if setting.origin:
        for team in found:
            lat, lon = to_degrees(team["x"], team["y"], setting.origin)
            team |= {"lat": round(lat, 7), "lon": round(lon, 7)}
    return found
