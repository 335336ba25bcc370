"""Subjects, their devices, and who held which device when."""

import hashlib
import json
import secrets
import unicodedata
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from host.errors import InputError
from host.formats.text import tidy
from host.live.store.record import FOREVER, Record

MAX_NAME = 100
Kind = Literal["phone", "board", "replay", "tak"]
HELD_NOW = "since = (SELECT max(since) FROM holders WHERE device = devices.number)"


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
    origin: int | None = None  # the row of `origins` that a board's metres count from
    deployment: dict[str, Any] | None = None  # how a board was set up


class Holder(NamedTuple):
    since: int
    subject: int
    erased_until: int


class Registry:
    """The facts `keys` and `revision` count the changes that a running host must notice."""

    def __init__(self, record: Record, max_subjects: int, check: Callable[[Subject], None]) -> None:
        self.record = record
        self.check = check
        self.max_subjects = max_subjects

    def enrol(self, name: str, squad: str | None = None, is_object: bool | None = None) -> Subject:
        """Add a subject, or change what is given of one."""
        name, squad = _checked(name), _checked(squad) if squad else squad
        with self.record.transaction():
            old = self.find(name) or self._add(Subject(0, name, squad or "", bool(is_object)))
            new = old._replace(
                squad=old.squad if squad is None else squad,
                is_object=old.is_object if is_object is None else is_object,
            )
            self.check(new)
            if new != old:
                update = "UPDATE subjects SET squad = ?, is_object = ? WHERE number = ?"
                self.record.sql.execute(update, (new.squad, new.is_object, new.number))
                self.record.changed()
        return new

    def subject(self, name: str) -> Subject:
        if found := self.find(tidy(name)):
            return found
        raise InputError(f"{name!r} is not enrolled at {self.record.path.parent}")

    def numbered(self, number: int) -> Subject:
        return self._subjects("number = ?", number)[0]

    def subjects(self, first: int = 0) -> list[Subject]:
        return self._subjects("number >= ? ORDER BY number", first)

    def issue(
        self,
        name: str,
        kind: Kind,
        unit: float = 1,
        alias: str = "",
        deployment: dict[str, Any] | None = None,
    ) -> Device:
        """A new device, with a new key, in the hands of a subject."""
        key = secrets.token_hex(16).encode() if kind == "phone" else secrets.token_bytes(32)
        with self.record.transaction():
            subject = self.subject(name)
            if alias and self.by_alias(kind, alias):
                alias = ""  # a phone that was handed over keeps its user name
            origin = self.record.facts.origin if kind in ("board", "replay") else None
            insert = "INSERT INTO devices VALUES (NULL, ?, ?, ?, ?, FALSE, ?, ?) RETURNING number"
            setup = None if deployment is None else json.dumps(deployment)
            number = self.record.one(insert, kind, key, alias, unit, origin, setup)
            self._hold(number, -FOREVER, subject)
        return Device(number, kind, key, alias, unit, origin, deployment)

    def issue_board(
        self, name: str, unit: float, deployment: dict[str, Any] | None = None
    ) -> Device:
        return self.issue(name, "board", unit, deployment=deployment)

    def boards(self, name: str | None = None) -> list[Device]:
        """A subject's, or everyone's."""
        if name is None:
            return self._devices("kind = 'board'")
        return [device for device in self.held_by(name) if device.kind == "board"]

    def phone(self, name: str) -> Device:
        """The subject's phone. Asking again gives the same one, until it is revoked."""
        with self.record.transaction():
            phones = [device for device in self.held_by(name) if device.kind == "phone"]
            return phones[0] if phones else self.issue(name, "phone", alias=tidy(name))

    def held_by(self, name: str) -> list[Device]:
        held = f"SELECT device FROM holders JOIN devices ON device = number AND {HELD_NOW}"
        return self._devices(f"number IN ({held} WHERE subject = ?)", self.subject(name).number)

    def by_number(self, number: int) -> Device | None:
        return next(iter(self._devices("number = ?", number)), None)

    def by_key_digest(self) -> dict[str, Device]:
        return {key_digest(device): device for device in self._devices("TRUE")}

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

    def holder(self, device: int) -> Subject:
        return self.numbered(self.holders(device)[0].subject)

    def revoke(self, device: int) -> None:
        with self.record.transaction():
            self.record.sql.execute("UPDATE devices SET revoked = TRUE WHERE number = ?", (device,))
            self.record.facts.keys += 1

    def hand_over(self, device: int, name: str, since: int) -> None:
        """Positions stamped before `since` stay the earlier holder's, whenever they come."""
        with self.record.transaction():
            self._hold(device, since, self.subject(name))
            self.record.facts.keys += 1

    def erase(self, subject: Subject, until: int) -> int:
        """Delete a subject's positions and entries, and say how many positions there were.

        Those up to a time are refused if they are sent again.
        """
        record, number = self.record, subject.number
        with record.transaction():
            erased = record.sql.execute("DELETE FROM positions WHERE subject = ?", (number,))
            record.script(f"""
                DELETE FROM entries WHERE subject = {number};
                UPDATE contacts SET fixed = NULL, battery = NULL, speed = NULL, accuracy = NULL
                    WHERE device IN (SELECT device FROM holders WHERE subject = {number});
                UPDATE subjects SET erased_until = max(erased_until + 1, {until})
                    WHERE number = {number};
                REPLACE INTO erasures VALUES ({number})
            """)
            record.facts.keys += 1
            record.changed()
        return erased.rowcount

    def drop_erased(self, earliest: int, since: int) -> None:
        """Delete what came since a mark, from a time on, though its subject had been erased."""
        query = (
            "DELETE FROM positions WHERE time >= ? AND mark > ? AND time <="
            " (SELECT erased_until FROM subjects WHERE number = subject) RETURNING subject"
        )
        subjects = set(self.record.sql.execute(query, (earliest, since)))
        self.record.insert("REPLACE INTO erasures VALUES {}", list(subjects))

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

    def find(self, name: str) -> Subject | None:
        return next(iter(self._subjects("name = ?", name)), None)

    def _subjects(self, condition: str, value: object) -> list[Subject]:
        query = f"SELECT number, name, squad, is_object FROM subjects WHERE {condition}"
        rows = self.record.sql.execute(query, (value,))
        return [Subject(number, name, squad, bool(thing)) for number, name, squad, thing in rows]

    def _devices(self, condition: str, *values: object) -> list[Device]:
        query = "SELECT number, kind, key, alias, unit, origin, deployment FROM devices"
        rows = self.record.sql.execute(f"{query} WHERE NOT revoked AND {condition}", values)
        return [Device._make([*row, setup and json.loads(setup)]) for *row, setup in rows]


def key_digest(device: Device) -> str:
    """Names a device in any copy of the record, where its number may be another's."""
    return hashlib.sha256(device.key).hexdigest()


def _checked(name: str) -> str:
    # Control codes reach terminals, and XML can hold neither them nor these others.
    unfit = any(
        unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" for c in name.strip()
    )
    name = tidy(name)
    if unfit or not 0 < len(name) <= MAX_NAME:
        raise InputError(
            f"{name!r:.120} cannot be a name: use 1 to {MAX_NAME} characters, and no control codes"
        )
    return name
