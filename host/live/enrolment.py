"""What a subject needs to set up a phone: addresses and QR codes, alone or on a printed sheet."""

import io
import json
from base64 import b64encode
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import segno

from host.errors import InputError
from host.formats.output import replacing
from host.live import roles
from host.live.protocols import PROTOCOLS, owntracks
from host.live.roster import read_roster
from host.live.site import Site
from host.live.store.registry import Subject

CODES = {
    "traccar_qr": "Traccar Client: scan in its settings",
    "owntracks_qr": "OwnTracks: allow external configuration, then scan with the camera",
    "member_url": "The team's page",
}
MAX_SLIPS = 1000  # on one sheet; each takes a few milliseconds to draw
_OSMAND_QUERY = "?lat={0}&lon={1}&timestamp={2}&accuracy={3}&speed={5}&bearing={6}&speed_unit=mps"
_STYLE = """body { font: 11pt sans-serif } h2 { margin: 0 }
section { break-inside: avoid; border-bottom: 1px dashed; padding: 5mm 0 }
figure { display: inline-block; width: 55mm; margin: 2mm 8mm 0 0; vertical-align: top }
code { display: block; overflow-wrap: anywhere; font-size: 8pt } svg { width: 50mm }"""

Card = dict[str, Any]


def enrol(
    site: Site,
    name: str,
    squad: str | None = None,
    is_object: bool | None = None,
    tak_uid: str | None = None,
) -> Card:
    registry = site.registry
    with site.record.transaction():
        subject = registry.enrol(name, squad, is_object)
        phone = registry.phone(name)
        if tak_uid and (known := registry.by_alias("tak", tak_uid)) not in registry.held_by(name):
            if known:
                raise InputError(f"another subject has the uid {tak_uid!r}: hand it over")
            registry.issue(name, "tak", alias=tak_uid)
    secret, seconds = phone.key.decode(), _interval(site)
    card = {f"{protocol}_url": f"{site.url}/{protocol}/{secret}" for protocol in PROTOCOLS}
    return {
        "subject": subject.name,
        "squad": subject.squad,
        "device": phone.number,
        "secret": secret,
        **card,
        "osmand_app_url": card["osmand_url"] + _OSMAND_QUERY,
        "traccar_qr": _traccar_code(card["osmand_url"], subject, seconds),
        "owntracks_qr": _owntracks_code(card["owntracks_url"], subject, seconds),
        "member_url": site.link(roles.member_token(site, phone)),
    }


def _interval(site: Site) -> int:
    """Seconds between fixes. Models of precise tracks tick faster than any phone reports."""
    return 10 if site.model_name == "field" or site.model().sensing.tick >= 1000 else 1


def _traccar_code(url: str, subject: Subject, seconds: int) -> str:
    """The app keeps the path as its server's address. With a distance it would ignore the time."""
    settings = {"id": f"teamcue{subject.number}", "accuracy": "high", "distance": 0}
    settings |= {"interval": seconds, "stop_detection": "false", "buffer": "true"}
    return f"{url}?{urlencode(settings)}"


def _owntracks_code(url: str, subject: Subject, seconds: int) -> str:
    settings = {
        "_type": "configuration",
        "mode": 3,  # HTTP
        "url": url,
        "username": f"teamcue{subject.number}",
        "deviceId": "phone",
        "tid": owntracks.tracker_id(subject.number),
        "monitoring": 2,  # "move", which reports by time even when still
        "moveModeLocatorInterval": seconds,  # Android's
        "pegLocatorFastestIntervalToInterval": True,
        "locatorInterval": seconds,  # iOS reports after this time or this distance
        "locatorDisplacement": 50,
    }
    inline = b64encode(json.dumps(settings, separators=(",", ":")).encode())
    return f"owntracks:///config?inline={quote(inline, safe='')}"


def enrol_roster(site: Site, path: Path, squad: str | None = None) -> list[Card]:
    """Everyone in a file, or nobody. `squad` is for those that it gives none."""
    entries = read_roster(path)
    with site.record.transaction():
        return [enrol(site, one.name, one.squad or squad, one.is_object) for one in entries]


def as_list(cards: list[Card]) -> str:
    columns = "subject", "osmand_url", "owntracks_url"
    return "\n".join("\t".join(card[key] for key in columns) for card in cards)


def as_text(card: Card) -> str:
    text = io.StringIO()
    for key in ("traccar_qr", "owntracks_qr"):
        print(CODES[key], file=text)
        segno.make(card[key]).terminal(text, compact=True)
    addresses = {
        "Traccar Client": "osmand_url",
        "OwnTracks": "owntracks_url",
        "OsmAnd": "osmand_app_url",
        "a browser": "member_url",
    }
    lines = (f"{card['subject']}, with {app}: {card[key]}" for app, key in addresses.items())
    return text.getvalue() + "\n".join(lines)


def write_sheet(site: Site, cards: list[Card]) -> Path:
    with replacing(path := site.folder / "roster.html") as temporary:
        temporary.write_text(as_sheet(cards), encoding="utf-8")
    return path


def as_sheet(cards: list[Card]) -> str:
    """A page to print and cut into a slip for each subject. It holds secrets."""
    sections = []
    for card in cards:
        figures = "".join(
            f"<figure>{segno.make(card[key], mask=0).svg_inline(omitsize=True)}<br>{use}</figure>"
            for key, use in CODES.items()
        )
        sections.append(
            f"<section><h2>{escape(card['subject'])}</h2>{escape(card['squad'])}"
            f"<p>Set up one of the two apps. Show this to nobody.</p>{figures}"
            f"<code>{escape(card['osmand_url'])}</code>"
            f"<code>{escape(card['owntracks_url'])}</code></section>"
        )
    head = f'<!doctype html><meta charset="utf-8"><title>Roster</title><style>{_STYLE}</style>'
    return head + "\n".join(sections)
