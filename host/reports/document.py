"""The printable report: one HTML file with no script, which fetches nothing."""

from collections.abc import Iterator
from importlib.resources import files

from host.reports.activity_log import party_log, where
from host.reports.operation import NO_PARTY, Json, Operation
from host.reports.sketch import Sketch, colours
from host.reports.tags import Content, Markup, table, tag

HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" """
    """content="default-src 'none'; style-src 'unsafe-inline'">"""
)
SHARES = (
    "Covered is the share of the ground within half the sweep width of a track. "
    "POD is the probability of detection by Koopman's formula, and is never more than that share."
)
CAVEAT = (
    "Activities, teams and coverage are worked out from the trackers' positions, and can be wrong. "
    "Check them with each party before signing."
)


def report_html(operation: Operation) -> str:
    style = Markup(files(__package__).joinpath("report.css").read_text(encoding="utf-8"))
    head = tag("head", HEAD, tag("title", operation.title), tag("style", style))
    logs = (_unit_log(operation, party) for party in operation.parties)
    body = tag("body", tag("section", _overview(operation)), logs)
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _overview(operation: Operation) -> Iterator[Markup]:
    recording, steps = operation.recording, operation.plan.get("steps", [])
    counts = f"{len(recording.subject.names):,} tracked, {len(recording):,} fixes"
    done = sum(step["state"] == "done" for step in steps)
    counts += f", {done} of {len(steps)} tasks done" if steps else ""
    grid = "Positions are UTM, on WGS84." if recording.origin else "Positions are metres."
    yield tag("h1", operation.title)
    yield tag("p", f"{_period(operation)}. {counts}. {grid}")
    if standing := operation.status.get("alerts"):
        yield tag("h2", "Alerts that still stand")
        rows = (
            (
                operation.clock(a["t"]),
                a["text"],
                where(operation, a),
                _act(operation, a["acknowledged"]),
            )
            for a in standing
        )
        yield table(("Since", "Alert", "Last position", "Acknowledged"), rows, "standing")
    sketch = Sketch(operation, operation.tracks, operation.ground, 1000, 760)
    yield tag("figure", sketch.svg(), tag("figcaption", _legend(operation)))
    if steps:
        yield tag("h2", "Tasks and coverage")
        heads = "Task", "Party", "State", "Started", "Ended", "Due", "Covered", "Aim", "POD", "Note"
        yield table(heads, (_task(operation, step) for step in steps), "tasks")
    if operation.ground:
        yield tag("p", SHARES, class_="small")
        yield tag(
            "div", (_close_up(operation, task) for task in operation.ground), class_="grounds"
        )
    yield tag("h2", "All alerts")
    yield table(("Raised", "Alert", "Acknowledged", "Ended"), _alerts(operation))
    yield tag("p", CAVEAT, class_="small")


def _close_up(operation: Operation, task: str) -> Markup:
    return tag("figure", tag("figcaption", task), Sketch(operation, [], [task], 240, 240).svg())


def _period(operation: Operation) -> str:
    start, end = operation.span
    return f"{operation.moment(start)} to {operation.moment(end)}"


def _legend(operation: Operation) -> Iterator[Markup]:
    colour_of = colours(operation)
    for party, members in operation.parties.items():
        if members and list(operation.parties) != [NO_PARTY]:
            yield tag(
                "span", tag("i", style=f"background:{colour_of[members[0]]}"), party or "no party"
            )
    keys = {"covered": "covered", "gaps": "not covered"} if operation.ground else {}
    for kind, words in (keys | {"last": "last position", "alert": "alert"}).items():
        yield tag("span", tag("i", class_=kind), words)


def _act(operation: Operation, act: Json | None) -> str:
    """What a person did: when, who, and their note."""
    if not act:
        return ""
    text = " by ".join(filter(None, (operation.clock(act["t"]), act.get("who"))))
    return f"{text}: {act['note']}" if act.get("note") else text


def _task(operation: Operation, step: Json) -> tuple[str, ...]:
    def times(*kinds: str) -> list[float]:
        own = (event for event in operation.events if event.get("task") == step["name"])
        own = (event for event in own if event["kind"] in kinds and event["t"] >= since)
        return [event.get("began") or event["t"] for event in own]

    since = operation.plan.get("started") or operation.span[0]
    is_over = step["state"] not in ("waiting", "active")
    ends = times("task_done", "task_cancelled", "task_skipped", "choice_made") if is_over else []
    shares = (step.get(key) for key in ("covered", "covers", "pod"))
    return (
        step["name"],
        step.get("party") or step.get("squad") or "",
        step["state"]
        if is_over or not times("task_stopped") or step["state"] == "active"
        else "stopped",
        operation.clock(min(times("task_started"), default=None)),
        operation.clock(max(ends, default=None)),
        operation.clock(step.get("due")),
        *("" if share is None else f"{share:.0%}" for share in shares),
        _act(operation, step.get("closed")),
    )


def _alerts(operation: Operation) -> list[list[str]]:
    """A row for each time that an alert was raised. A key recurs, so events pair up in order."""
    rows: list[list[str]] = []
    standing: dict[str, list[str]] = {}
    for event in sorted(operation.events, key=lambda event: event["t"]):
        key = event.get("key", "")
        if event["kind"] == "deviation":
            standing[key] = [operation.clock(event["t"]), event["text"], "", "still stands"]
            rows.append(standing[key])
        elif event["kind"] == "acknowledged" and key in standing:
            standing[key][2] = "; ".join(filter(None, (standing[key][2], _act(operation, event))))
        elif event["kind"] == "deviation_cleared" and key in standing:
            standing.pop(key)[3] = _act(operation, event)
    return rows


def _unit_log(operation: Operation, party: str) -> Markup:
    """Its boxes have the numbers of the ICS 214 form. Those that only a person knows are blank."""
    members = operation.parties[party]
    name = party or ("Everyone" if len(operation.parties) == 1 else "In no party")
    tasks = [step["name"] for step in operation.plan.get("steps", []) if step.get("party") == party]
    log = (
        (operation.clock(line.t), tag("b", line.text) if line.is_alert else line.text, line.where)
        for line in party_log(operation, party)
    )
    sketch = (
        [Sketch(operation, members, tasks, 1000, 420).svg()] if len(operation.parties) > 1 else []
    )
    people = (_person(operation, member) for member in members)
    return tag(
        "section",
        tag("h1", f"Activity log: {name}", tag("small", "after ICS 214")),
        _boxes({"1. Incident name": operation.title, "2. Operational period": _period(operation)}),
        _boxes({"3. Name": name, "4. ICS position": "", "5. Home agency (and unit)": ""}),
        tag("h2", "6. Resources assigned"),
        table(("Name", "First fix", "Last fix", "Last position", "Near"), people),
        tag("figure", sketch),
        tag("h2", "7. Activity log"),
        table(("Time", "Notable activities", "Position"), log, "log"),
        _boxes(
            {"8. Prepared by": "", "Position or title": "", "Signature": "", "Date and time": ""}
        ),
    )


def _person(operation: Operation, name: str) -> tuple[Content, ...]:
    if name not in operation.tracks:
        return name, "", "", tag("b", "no usable fix"), ""
    recording = operation.recording
    first, last = operation.tracks[name][0][0], operation.tracks[name][-1][-1]
    place = recording.x[last], recording.y[last]
    times = (operation.clock(recording.t[row]) for row in (first, last))
    return name, *times, operation.reference(*place), operation.near(*place)


def _boxes(fields: dict[str, str]) -> Markup:
    return tag(
        "div", (tag("div", tag("b", name), text) for name, text in fields.items()), class_="boxes"
    )
