"""What a subject needs to set up a phone: addresses and QR codes, alone or on a printed sheet."""

import io
from html import escape
from pathlib import Path
from typing import Any

import segno

from host.errors import InputError
from host.formats.output import replacing
from host.live.roster import read_roster
from host.live.site import EVERYWHERE, Site
from host.live.web.phones import urls

APPS = {"osmand_url": "Traccar Client", "owntracks_url": "OwnTracks (HTTP mode)"}
MAX_SLIPS = 1000  # on one sheet; each takes a few milliseconds to draw
_OSMAND_QUERY = "?lat={0}&lon={1}&timestamp={2}&accuracy={3}&speed={5}&speed_unit=mps"
_STYLE = """body { font: 11pt sans-serif } h2 { margin: 0 }
section { break-inside: avoid; border-bottom: 1px dashed; padding: 5mm 0 }
figure { display: inline-block; width: 75mm; margin: 2mm 8mm 0 0; vertical-align: top }
code { display: block; overflow-wrap: anywhere; font-size: 8pt } svg { width: 40mm }"""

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
    card = urls(site.url, phone.key.decode())
    return {
        "subject": subject.name,
        "squad": subject.squad,
        "device": phone.number,
        "secret": phone.key.decode(),
        **card,
        "osmand_app_url": card["osmand_url"] + _OSMAND_QUERY,
    }


def enrol_roster(site: Site, path: Path, squad: str | None = None) -> list[Card]:
    """Everyone in a file, or nobody. `squad` is for those that it gives none."""
    entries = read_roster(path)
    with site.record.transaction():
        return [enrol(site, one.name, one.squad or squad, one.is_object) for one in entries]


def advice(site: Site) -> str | None:
    """What stands between these addresses and a safe phone."""
    if not site.settings.public_url and site.settings.listen == "127.0.0.1":
        return "Only this machine reaches the host. For phones, set listen or public_url."
    if not site.settings.public_url and site.settings.listen in EVERYWHERE:
        return "Phones may not know this machine by its name: put its address in public_url."
    if site.url.startswith("https:"):
        return None
    return "These addresses are not encrypted: use them only on a network that you trust."


def as_list(cards: list[Card]) -> str:
    return "\n".join("\t".join([card["subject"], *(card[key] for key in APPS)]) for card in cards)


def as_text(card: Card) -> str:
    text = io.StringIO()
    for key, app in APPS.items():
        print(f"{card['subject']}, with {app}: {card[key]}", file=text)
        segno.make(card[key]).terminal(text, compact=True)
    return f"{text.getvalue()}{card['subject']}, with OsmAnd: {card['osmand_app_url']}"


def write_sheet(site: Site, cards: list[Card]) -> Path:
    """A page to print and cut into a slip for each subject. It holds secrets."""
    sections = []
    for card in cards:
        figures = "".join(
            f"<figure>{app}<br>{segno.make(card[key], mask=0).svg_inline(omitsize=True)}"
            f"<code>{escape(card[key])}</code></figure>"
            for key, app in APPS.items()
        )
        sections.append(
            f"<section><h2>{escape(card['subject'])}</h2>{escape(card['squad'])}"
            f"<p>Set one app's server address to yours. Show it to nobody.</p>{figures}</section>"
        )
    head = f'<!doctype html><meta charset="utf-8"><title>Roster</title><style>{_STYLE}</style>'
    with replacing(path := site.folder / "roster.html") as temporary:
        temporary.write_text(head + "\n".join(sections), encoding="utf-8")
    return path
