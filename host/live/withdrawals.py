"""Erasing people, and revoking and handing over their devices.

Each is also noted in `withdrawals.jsonl`, outside the record, so that putting an older record
back neither brings back someone who was erased nor lets a lost phone in again.
"""

import json
import sqlite3
from contextlib import suppress
from typing import Any

from host.errors import InputError
from host.live import clock, origin
from host.live.folder import write_durably
from host.live.site import Site
from host.live.store.registry import Device, Subject, key_digest


def revoke(site: Site, devices: list[Device]) -> None:
    with site.record.transaction():
        for device in devices:
            site.registry.revoke(device.number)
        _note(site, [{"revoked": key_digest(device)} for device in devices])


def hand_over(site: Site, devices: list[Device], name: str) -> None:
    with site.record.transaction():
        name, now = site.registry.enrol(name).name, clock.site_now(site.record)
        for device in devices:
            site.registry.hand_over(device.number, name, now)
        _note(site, [{"handed": key_digest(one), "to": name, "time": now} for one in devices])


def erase(site: Site, name: str) -> int:
    """Delete a subject's history, and say how many positions it had. Then `finish_erasures`."""
    with site.record.transaction():
        subject, now = site.registry.subject(name), clock.site_now(site.record)
        erased = _erase(site, subject, now)
        _note(site, [{"erased": subject.name, "time": now}])
    return erased


def finish_erasures(site: Site) -> bool:
    """Remove all that was made of erased people, and every byte that lingers. True if done."""
    record = site.record
    numbers = [number for (number,) in record.sql.execute("SELECT subject FROM erasures")]
    if not numbers:
        return True
    from host.live.labelling.upkeep import finish_erasing
    from host.page.marks import Marks

    try:
        for subject in map(site.registry.numbered, numbers):
            if (marks := site.folder / "marks.json").exists():
                Marks(marks).forget(subject.name)
        if not (finish_erasing(site) and record.scrub()):
            return False
        with record.transaction():
            record.sql.executemany("DELETE FROM erasures WHERE subject = ?", zip(numbers))
    except (sqlite3.OperationalError, OSError):  # a full disk
        return False
    return True


def reapply(site: Site) -> None:
    """Do again whatever was withdrawn after this record was copied."""
    if not (notes := _notes(site)):
        return
    registry = site.registry
    with site.record.transaction():
        devices = registry.by_key_digest()
        for note in notes:
            if "erased" in note:
                subject = registry.find(note["erased"])
                if subject and registry.erased_until(subject) < note["time"]:
                    _erase(site, subject, note["time"])
            elif device := devices.get(note.get("revoked", "")):
                registry.revoke(device.number)
            elif device := devices.get(note.get("handed", "")):
                known = note["time"] in [one.since for one in registry.holders(device.number)]
                if not known:
                    registry.hand_over(device.number, registry.enrol(note["to"]).name, note["time"])


def _erase(site: Site, subject: Subject, time: int) -> int:
    origins = site.record.origins_at_fixes_of(subject.number)
    erased = site.registry.erase(subject, time)
    origin.drop_origins(site, origins)
    return erased


def _notes(site: Site) -> list[dict[str, Any]]:
    path = site.folder / "withdrawals.jsonl"
    try:
        with suppress(FileNotFoundError):
            return [json.loads(line) for line in path.read_bytes().splitlines()]
    except ValueError as error:
        raise InputError(f"{path} is damaged: restore it, or delete it") from error
    return []


def _note(site: Site, notes: list[dict[str, Any]]) -> None:
    lines = (json.dumps(note) + "\n" for note in [*_notes(site), *notes])
    write_durably(site.folder / "withdrawals.jsonl", "".join(lines).encode())
