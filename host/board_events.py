"""What boards' own code has said, and whom the coordinator has recalled."""

from typing import Any

from host.watching import Block, Entry, Event


class BoardEvents:
    """A watcher. Values are kept as the latest of each subject; all else is an event."""

    state = ("values", "recalled", "all_recalled")

    def __init__(self) -> None:
        self.values: dict[str, dict[str, Any]] = {}
        self.recalled: dict[str, bool] = {}  # those for whom it differs from all
        self.all_recalled = False

    def status(self) -> dict[str, Any]:
        return {
            "values": dict(self.values),
            "recalled": {"all": self.all_recalled, "subjects": dict(self.recalled)},
        }

    def watch(self, block: Block) -> list[Event]:
        events = []
        for entry in block.entries:
            name = None if entry.subject is None else block.roster.names[entry.subject]
            if entry.kind == "recall":
                events.append(self._recall(entry, name))
            elif entry.kind == "note" and name and "values" in entry.details:
                self.values[name] = entry.details["values"]
            elif entry.kind == "note":
                events.append(_told(entry, name))
        return events

    def _recall(self, entry: Entry, name: str | None) -> Event:
        on = bool(entry.details.get("on", True))
        if name is None:
            self.all_recalled, self.recalled = on, {}
        else:
            self.recalled[name] = on
        text = f"{name or 'Everyone'} is {'recalled' if on else 'no longer recalled'}"
        details = {"key": f"recall:{name or ''}", "on": on} | ({"subject": name} if name else {})
        return Event(entry.time / 1000, "recall", text, details)


def is_recalled(status: dict[str, Any], name: str) -> bool:
    """By an engine's `status`."""
    recalled = status.get("recalled") or {"all": False, "subjects": {}}
    return bool(recalled["subjects"].get(name, recalled["all"]))


def _told(entry: Entry, name: str | None) -> Event:
    said = {key: value for key, value in entry.details.items() if key != "text"}
    text = entry.details.get("text") or f"{said.get('behaviour')} {said.get('change')}"
    details = said | {"subject": name, "key": f"note:{name}:{entry.time}:{text}"}
    return Event(entry.time / 1000, "note", f"{name}'s board: {text}", details)
