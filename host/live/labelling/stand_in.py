"""The present, from the last few minutes of the record alone, while a long replay runs.

A stand-in has had every plan, SOS and acknowledgement, but not the plan's start. So it shows
where people are and raises alerts on them, and leaves the plan's progress as it was last stored.
"""

from host.live.labelling.feed import BEGINNING, Feed
from host.live.labelling.revision import untold_alerts
from host.live.store.labels import Labels
from host.live.store.log import Status
from host.live.store.record import Record
from host.positions import NO_POSITIONS
from host.watching import Event

WARM_UPS = (3_600_000, 900_000, 240_000, 60_000, 15_000, 0)  # milliseconds
_MOST_BLOCKS = 4  # of positions in a warm-up


def warm_up_start(record: Record, closed: int) -> int:
    """The start of the longest warm-up that is quickly done."""

    def is_short(after: int) -> bool:
        for _ in range(_MOST_BLOCKS):
            after = record.block_end(after, closed)
        return after == closed

    return next(closed - length for length in WARM_UPS if is_short(closed - length))


def skip_to(feed: Feed, start: int) -> None:
    earlier = feed.record.entries(BEGINNING, start)
    feed.add(NO_POSITIONS, [entry for entry in earlier if entry.kind != "start"])
    feed.time = feed.settled = start


def tell(labels: Labels, events: list[Event], status: Status) -> Status:
    """Raise and end alerts on people, and give the status with the alerts that stood before."""
    stored, open_alerts = labels.status, labels.log.open_alerts()
    ours = {alert["key"]: alert for alert in status["alerts"] if not alert["task"]}
    cleared = {event.details["key"]: event for event in events if event.kind == "deviation_cleared"}
    ended = [event for key, event in cleared.items() if key in open_alerts]
    labels.log.tell([*ended, *untold_alerts([*ours.values()], open_alerts)])
    kept = {alert["key"]: alert for alert in stored["alerts"] if alert["key"] not in cleared}
    alerts = sorted((kept | ours).values(), key=lambda alert: -alert["urgency"])
    return status | {"alerts": alerts, "plan": stored["plan"]}
