"""The standing alerts: each is told once when raised, and once more when it ends."""

from typing import Any

from host.alerts.kinds import KINDS, OF_A_TASK
from host.watching import Entry, Event

Alert = dict[str, Any]
_IDENTITY = ("cause", "task", "party", "subject", "members")


class Alerts:
    """An alert's key is its cause and the name of the person, party or task that it is about."""

    state = ("now", "standing", "dismissed")

    def __init__(self) -> None:
        self.now = 0.0  # seconds: the time that events are given
        self.events: list[Event] = []
        self.standing: dict[str, Alert] = {}
        self.dismissed: list[str] = []  # cleared by a person, though they still hold

    def tell(self, kind: str, key: str, text: str, **details: Any) -> None:
        self.events.append(
            Event(round(self.now, 3), kind, text, {"key": key, "task": None} | details)
        )

    def get(self, cause: str, about: str) -> Alert | None:
        return self.standing.get(f"{cause}:{about}")

    def report(self, cause: str, about: str, text: str, **details: Any) -> None:
        """Raise an alert or, if it stands, bring it up to date in silence."""
        key, kind = f"{cause}:{about}", KINDS.get(cause, OF_A_TASK)
        if key in self.standing:
            self.standing[key] |= {"text": text, **details}
            return
        fixed = {"cause": cause, "urgency": kind.urgency, "clearable": kind.needs_clearing}
        self.tell("deviation", key, text, **{"party": None, "members": []} | fixed | details)
        self.standing[key] = self.events[-1].as_json() | {"acknowledged": None}

    def clear(self, cause: str, about: str, text: str) -> None:
        alert = self.standing.pop(key := f"{cause}:{about}", None)
        if key in self.dismissed:
            self.dismissed.remove(key)
        elif alert:
            self._tell_of(alert, "deviation_cleared", text)

    def forget(self, cause: str, about: str) -> None:
        """Drop an alert in silence, to raise it again."""
        del self.standing[f"{cause}:{about}"]

    def acknowledge(self, key: str, who: str, note: str) -> None:
        if (alert := self.standing.get(key)) and key not in self.dismissed:
            alert["acknowledged"] = {"t": round(self.now, 3), "who": who, "note": note}
            text = signed(f'"{alert["text"]}" was acknowledged', who, note)
            self._tell_of(alert, "acknowledged", text, who=who, note=note)

    def dismiss(self, key: str, who: str, note: str) -> None:
        """End an SOS. Any other alert is hidden until what raised it has passed."""
        if (alert := self.standing.get(key)) and key not in self.dismissed:
            text = signed(f'"{alert["text"]}" was cleared', who, note)
            self._tell_of(alert, "deviation_cleared", text, who=who, note=note)
            if alert["clearable"]:
                del self.standing[key]
            else:
                self.dismissed.append(key)

    def shown(self) -> list[Alert]:
        """The most urgent first, and then the oldest."""
        hidden = set(self.dismissed)
        alerts = (alert for key, alert in self.standing.items() if key not in hidden)
        return sorted(alerts, key=lambda alert: (-alert["urgency"], alert["t"], alert["key"]))

    def _tell_of(self, alert: Alert, kind: str, text: str, **details: Any) -> None:
        identity = {name: alert[name] for name in _IDENTITY if name in alert}
        self.tell(kind, alert["key"], text, **identity, **details)


def signature(entry: Entry) -> tuple[str, str]:
    """Who did something, and their note."""
    return entry.details.get("who") or "", entry.details.get("note") or ""


def signed(text: str, who: str, note: str) -> str:
    return text + (f" by {who}" if who else "") + (f": {note}" if note else "")
