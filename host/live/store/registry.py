"""Subjects, their devices, and who held which device when."""

import secrets
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from host.errors import InputError
from host.formats.text import tidy
from host.live.store.record import FOREVER, Contact, Record

MAX_NAME = 100
Kind = Literal["phone", "board", "replay", "tak"]
_HELD_NOW = "since = (SELECT max(since) FROM holders WHERE device = devices.number)"


class Subject(NamedTuple):
    number: int  # from 0, as in the engine's roster
    name: str
    squad: str
    is_object: bool


class Device(NamedTuple):
    number: int
    kind: Kind
    key: bytes
    alias: str  # what an input with no secret knows it by: an MQTT user, or a TAK uid
    unit: float  # metres in one step of its positions


class Holder(NamedTuple):
    since: int
    subject: int
    erased_until: int


class Registry:
    """The facts `keys` and `roster` count the changes that a running host must notice."""

    def __init__(self, record: Record, max_subjects: int, check: Callable[[Subject], None]) -> None:
        self.record = record
        self.check = check
        self.max_subjects = max_subjects

    def enrol(self, name: str, squad: str | None = None, is_object: bool | None = None) -> Subject:
        """Add a subject, or change what is given of one."""
        name, squad = _checked(name), _checked(squad) if squad else squad
        with self.record.transaction():
            old = self._find(name) or self._add(Subject(0, name, squad or "", bool(is_object)))
            new = old._replace(
                squad=old.squad if squad is None else squad,
                is_object=old.is_object if is_object is None else is_object,
            )
            self.check(new)
            if new != old:
                update = "UPDATE subjects SET squad = ?, is_object = ? WHERE number = ?"
                self.record.sql.execute(update, (new.squad, new.is_object, new.number))
                self.record.count_up("roster")
        return new

    def subject(self, name: str) -> Subject:
        if found := self._find(tidy(name)):
            return found
        raise InputError(f"{name!r} is not enrolled at {self.record.path.parent}")

    def subjects(self, first: int = 0) -> list[Subject]:
        return self._subjects("number >= ? ORDER BY number", first)

    def issue(self, name: str, kind: Kind, unit: float = 1, alias: str = "") -> Device:
        """A new device, with a new key, in the hands of a subject."""
        key = secrets.token_hex(16).encode() if kind == "phone" else secrets.token_bytes(32)
        with self.record.transaction():
            subject = self.subject(name)
            if alias and self.by_alias(kind, alias):
                alias = ""  # a phone that was handed over keeps its user name
            insert = "INSERT INTO devices VALUES (NULL, ?, ?, ?, ?, FALSE) RETURNING number"
            number = self.record.one(insert, kind, key, alias, unit)
            self._hold(number, -FOREVER, subject)
        return Device(number, kind, key, alias, unit)

    def issue_board(self, name: str, unit: float) -> Device:
        return self.issue(name, "board", unit)

    def boards(self, name: str) -> list[Device]:
        return [device for device in self.held_by(name) if device.kind == "board"]

    def phone(self, name: str) -> Device:
        """The subject's phone. Asking again gives the same one, until it is revoked."""
        with self.record.transaction():
            phones = [device for device in self.held_by(name) if device.kind == "phone"]
            return phones[0] if phones else self.issue(name, "phone", alias=tidy(name))

    def held_by(self, name: str) -> list[Device]:
        held = f"SELECT device FROM holders JOIN devices ON device = number AND {_HELD_NOW}"
        return self._devices(f"number IN ({held} WHERE subject = ?)", self.subject(name).number)

    def by_number(self, number: int) -> Device | None:
        return next(iter(self._devices("number = ?", number)), None)

    def by_secret(self, secret: str) -> Device | None:
        key = secret.encode(errors="replace")
        return next(iter(self._devices("key = ? AND +kind = 'phone'", key)), None)

    def by_alias(self, kind: Kind, alias: str) -> Device | None:
        found = self._devices("kind = ? AND alias = ?", kind, alias) if alias else []
        return next(iter(found), None)

    def holders(self, device: int) -> list[Holder]:
        """Latest first."""
        query = (
            "SELECT since, subject, erased_until FROM holders JOIN subjects ON subject = number"
            " WHERE device = ? ORDER BY since DESC"
        )
        return [Holder(*row) for row in self.record.sql.execute(query, (device,))]

    def contacts(self) -> list[tuple[str, int, Kind, Contact | None]]:
        """Each device that is not revoked: its holder's name, its number and kind, its news."""
        query = (
            "SELECT name, devices.number, kind, heard, fixed, clock, battery, speed, accuracy"
            f" FROM devices JOIN holders ON holders.device = devices.number AND {_HELD_NOW}"
            " JOIN subjects ON subject = subjects.number"
            " LEFT JOIN contacts ON contacts.device = devices.number"
            " WHERE NOT revoked ORDER BY subject, devices.number"
        )
        rows = self.record.sql.execute(query)
        return [
            (name, number, kind, None if news[0] is None else Contact(*news))
            for name, number, kind, *news in rows
        ]

    def unheard(self) -> list[str]:
        """The subjects that no device has spoken for yet."""
        query = (
            "SELECT name FROM subjects WHERE NOT EXISTS (SELECT * FROM holders JOIN contacts"
            " USING (device) WHERE subject = number AND heard >= since) ORDER BY number"
        )
        return [name for (name,) in self.record.sql.execute(query)]

    def news(self, now: int) -> dict[str, Any]:
        """Each device's latest news, with ages in seconds, and who has not been heard from yet."""
        listed = []
        for name, number, kind, contact in self.contacts():
            news = contact._asdict() if contact else {}
            heard, fixed = news.pop("heard", None), news.pop("fixed", None)
            ages = {"heard_age": heard, "fix_age": fixed}
            news |= {key: time and (now - time) / 1000 for key, time in ages.items()}
            listed.append({"name": name, "device": number, "kind": kind, **news})
        return {"devices": listed, "unheard": self.unheard()}

    def revoke(self, device: int) -> None:
        with self.record.transaction():
            self.record.sql.execute("UPDATE devices SET revoked = TRUE WHERE number = ?", (device,))
            self.record.count_up("keys")

    def hand_over(self, device: int, name: str, since: int) -> None:
        """Positions stamped before `since` stay the earlier holder's, whenever they come."""
        with self.record.transaction():
            self._hold(device, since, self.subject(name))
            self.record.count_up("keys")

    def erase(self, name: str, now: int) -> int:
        """Delete a subject's positions, refuse them if sent again, and say how many there were."""
        sql = self.record.sql
        with self.record.transaction():
            number = self.subject(name).number
            erased = sql.execute("DELETE FROM positions WHERE subject = ?", (number,)).rowcount
            sql.execute("UPDATE subjects SET erased_until = ? WHERE number = ?", (now, number))
            self.record.count_up("keys")
            self.record.count_up("roster")
        self.record.scrub()
        return erased

    def _add(self, subject: Subject) -> Subject:
        number = self.record.one("SELECT coalesce(max(number) + 1, 0) FROM subjects")
        if number >= self.max_subjects:
            raise InputError(f"the site is full: max_subjects in site.toml is {self.max_subjects}")
        subject = subject._replace(number=number)
        self.record.sql.execute("INSERT INTO subjects VALUES (?, ?, ?, ?, ?)", (*subject, -FOREVER))
        return subject

    def _hold(self, device: int, since: int, subject: Subject) -> None:
        self.record.sql.execute(
            "REPLACE INTO holders VALUES (?, ?, ?)", (device, since, subject.number)
        )

    def _find(self, name: str) -> Subject | None:
        return next(iter(self._subjects("name = ?", name)), None)

    def _subjects(self, condition: str, value: object) -> list[Subject]:
        query = f"SELECT number, name, squad, is_object FROM subjects WHERE {condition}"
        rows = self.record.sql.execute(query, (value,))
        return [Subject(number, name, squad, bool(thing)) for number, name, squad, thing in rows]

    def _devices(self, condition: str, *values: object) -> list[Device]:
        query = "SELECT number, kind, key, alias, unit FROM devices WHERE NOT revoked AND "
        return [Device(*row) for row in self.record.sql.execute(query + condition, values)]


def _checked(name: str) -> str:
    name = tidy(name)
    unfit = any(letter < " " or "\x7f" <= letter <= "\x9f" for letter in name)
    if unfit or not 0 < len(name) <= MAX_NAME or name.encode(errors="replace").decode() != name:
        raise InputError(
            f"{name!r:.120} cannot be a name: use 1 to {MAX_NAME} characters, and no control codes"
        )
    return name
