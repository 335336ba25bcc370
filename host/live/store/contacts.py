"""What the host last heard from each device. Times are Unix milliseconds."""

import json
from typing import Any, NamedTuple

import msgpack

from host.live.store.record import Record
from host.live.store.registry import HELD_NOW
from host.wire import Boot


class Contact(NamedTuple):
    heard: int
    fixed: int | None = None  # the time of its newest position
    clock: str | None = None  # what is wrong with its clock, if anything
    battery: float | None = None  # percent
    speed: float | None = None  # metres a second, as the device says
    accuracy: float | None = None  # metres
    clock_error: int = 0  # what is taken off its stamps
    health: str | None = None  # what a board says of itself, as JSON


class Contacts:
    def __init__(self, record: Record) -> None:
        self.record = record

    def of(self, device: int) -> Contact | None:
        query = "SELECT * FROM contacts WHERE device = ?"
        row = self.record.sql.execute(query, (device,)).fetchone()
        return Contact(*row[1:]) if row else None

    def store(self, contacts: dict[int, Contact]) -> None:
        rows = [(device, *contact) for device, contact in contacts.items()]
        self.record.insert("REPLACE INTO contacts VALUES {}", rows)

    def boot(self, device: int, boot: int) -> Boot | None:
        query = "SELECT state FROM boots WHERE device = ? AND boot = ?"
        state = self.record.one(query, device, boot)
        return None if state is None else Boot(*msgpack.unpackb(state, use_list=False))

    def store_boots(self, boots: dict[tuple[int, int], Boot]) -> None:
        pack = msgpack.Packer().pack
        rows = [(*key, pack(boot)) for key, boot in boots.items()]
        self.record.insert("REPLACE INTO boots VALUES {}", rows)

    def devices(self, now: int) -> list[dict[str, Any]]:
        """Each one that is not revoked, with its holder and its latest news. Ages are seconds."""
        query = (
            f"SELECT name, devices.number, kind, deployment, {', '.join(Contact._fields)}"
            f" FROM devices JOIN holders ON holders.device = devices.number AND {HELD_NOW}"
            " JOIN subjects ON subject = subjects.number"
            " LEFT JOIN contacts ON contacts.device = devices.number"
            " WHERE NOT revoked ORDER BY subject, devices.number"
        )
        listed = []
        for name, number, kind, deployment, *news in self.record.sql.execute(query):
            device = {"name": name, "device": number, "kind": kind}
            device |= {"heard_age": None, "fix_age": None}
            if kind == "board":
                device["outdated"] = deployment is None
            if news[0] is not None:
                device |= _described(Contact(*news), now)
            listed.append(device)
        return listed

    def unheard(self) -> list[str]:
        """The subjects that no device has spoken for yet."""
        query = (
            "SELECT name FROM subjects WHERE NOT EXISTS (SELECT * FROM holders JOIN contacts"
            " USING (device) WHERE subject = number AND heard >= since) ORDER BY number"
        )
        return [name for (name,) in self.record.sql.execute(query)]


def _described(contact: Contact, now: int) -> dict[str, Any]:
    return {
        "heard_age": (now - contact.heard) / 1000,
        "fix_age": None if contact.fixed is None else (now - contact.fixed) / 1000,
        "clock": contact.clock,
        "battery": contact.battery,
        "speed": contact.speed,
        "accuracy": contact.accuracy,
        "health": contact.health and json.loads(contact.health),
    }
