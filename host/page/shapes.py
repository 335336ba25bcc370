"""The JSON that programs get. Times are seconds, and lengths metres from the origin."""

from collections import Counter, defaultdict
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

import numpy as np

from host.arrays import Ints
from host.formats.projection import to_degrees
from host.page.source import Setting, Source
from host.recording import Coded
from host.ticks import Ticks, team_name

Json = dict[str, Any]


def site(setting: Setting) -> Json:
    roster = setting.roster
    return {
        "title": setting.title,
        "live": setting.live,
        "tick": setting.tick / 1000,
        "zone": setting.zone,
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
    (time, latest), span, status = source.present(), source.span(), source.status()
    setting = source.setting()  # read last, so that its roster covers the rows
    rows = aged(latest, np.full(len(latest), time or 0))
    stands = latest.expires >= (time or 0)
    subjects = _records(columns(rows[stands], setting))
    heard = set(latest.subject.tolist())
    return {
        "t": None if time is None else time / 1000,
        "span": span and [end / 1000 for end in span],
        "teams": teams(subjects, setting),
        "subjects": subjects,
        "absent": _records(columns(rows[~stands], setting)),
        "unheard": [name for n, name in enumerate(setting.roster.names) if n not in heard],
        "plan": status.get("plan"),
        "alerts": status.get("alerts", []),
        "values": status.get("values", {}),
    }


def aged(rows: Ticks, time: Ints) -> Ticks:
    """Rows as they stand at a later time."""
    return replace(rows, time=time, age=rows.age + (time - rows.time) / 1000)


def columns(ticks: Ticks, setting: Setting) -> Json:
    """A list for each field, with an entry for each row."""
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
    lists = {name: values.tolist() for name, values in table.items()}
    return lists | {"accuracy": ticks.accuracy.round(1).tolist()} | labels(ticks, setting)


def labels(ticks: Ticks, setting: Setting) -> Json:
    """The lists of each label and its confidence. `team` is an id, and `team_name` for people."""
    table: Json = {}
    for column, codes in ticks.labels.items():
        if column == "team":
            table[column] = ids = [None if code < 0 else code for code in codes.tolist()]
            table["team_name"] = [None if n is None else team_name(n, setting.parties) for n in ids]
        else:
            table[column] = [name or None for name in Coded(codes, setting.names[column]).text()]
        table[f"{column}_confidence"] = ticks.confidence[column].round(3).tolist()
    return table


def _records(table: Json) -> list[Json]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def teams(subjects: list[Json], setting: Setting) -> list[Json]:
    """Each team's members, centre and commonest activity. Someone alone is a team of one."""
    by_id = defaultdict(list)
    for subject in subjects:
        if subject.get("team") is not None:
            by_id[subject["team"]].append(subject)
    found = [
        {
            "team": team,
            "name": members[0]["team_name"],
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
