"""A copy of all that cannot be rebuilt, and putting a copy's record back."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from host.errors import InputError
from host.live import withdrawals
from host.live.folder import hosting, require_empty, sync
from host.live.site import Site
from host.live.store.database import Damaged
from host.live.store.record import Record

_NOT_COPIED = ("record.db*", "labels.*", "snapshot*", "roster.html", ".*")


def back_up(site: Site, target: Path) -> int:
    """Make a folder that is a site itself, and say how many positions it holds."""
    require_empty(target)
    if site.folder.resolve() in target.resolve().parents:
        raise InputError(f"{target} is inside the site, and would be lost with it: give another")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        draft = Path(scratch, "site")
        shutil.copytree(site.folder, draft, ignore=shutil.ignore_patterns(*_NOT_COPIED))
        positions = _copy_record(site.record.path, draft / "record.db")
        for file in draft.rglob("*"):
            sync(file)
        draft.replace(target)
    sync(target.parent)
    return positions


def restore(folder: Path, backup: Path, may_lose: bool = False) -> int:
    """Put a backup's record, or a copy of `record.db`, in a site that is not being served.

    The files that the site has lost come back too. It says how many positions there are.
    """
    source = backup / "record.db" if backup.is_dir() else backup
    if not source.is_file():
        raise InputError(f"{backup} is neither a backup's folder nor a copy of record.db")
    if not (backup / "site.toml").is_file() and not (folder / "site.toml").is_file():
        raise InputError(f"{folder} is not a site: make one with teamcue init {folder}")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    record = folder / "record.db"
    with hosting(folder), tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        _copy_record(source, draft := Path(scratch, "record.db"))
        if not may_lose and (lost := _only_in(record, draft)):
            raise InputError(
                f"{record} can still be read, and holds {lost:,} positions that the backup lacks:"
                " to lose them, add --yes"
            )
        for file in backup.iterdir() if backup.is_dir() else ():
            is_copied = file.is_file() and not any(map(file.match, _NOT_COPIED))
            if is_copied and not (folder / file.name).exists():
                shutil.copy(file, folder)
        for side in ("-wal", "-shm"):  # the old file's log would be played onto the new one
            Path(f"{record}{side}").unlink(missing_ok=True)
        draft.replace(record)
        sync(folder)
        with Site(folder) as site:
            with site.record.transaction():
                site.record.changed()
                site.record.facts.announced = site.record.facts.posted = None
            withdrawals.reapply(site)
            withdrawals.finish_erasures(site)
            return int(site.record.one("SELECT count(*) FROM accepted"))


def _copy_record(source: Path, copy: Path) -> int:
    """One state of it, whatever is written meanwhile, checked and in the present format."""
    copy.touch(0o600)
    try:
        with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as sql:
            sql.execute("VACUUM INTO ?", (str(copy),))
        with Record(copy) as record:
            if record.one("PRAGMA integrity_check") != "ok":
                raise InputError(f"{source} is damaged")
            positions = int(record.one("SELECT count(*) FROM accepted"))
    except (sqlite3.Error, Damaged) as error:
        raise InputError(f"cannot copy {source}: {str(error).replace(str(copy), 'it')}") from error
    sync(copy)
    return positions


def _only_in(present: Path, backup: Path) -> int:
    with suppress(Damaged, sqlite3.DatabaseError), Record(present) as record:
        record.sql.execute("ATTACH ? AS backup", (str(backup),))
        keys = "SELECT time, subject FROM {}.positions"
        lacking = f"{keys.format('main')} EXCEPT {keys.format('backup')}"
        return int(record.one(f"SELECT count(*) FROM ({lacking})"))
    return 0
