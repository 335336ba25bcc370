"""HTML, SVG and XML, built so that text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from host.formats.notices import printable


class Markup(str):
    """What is already escaped."""


Content = str | Iterable[str]


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """In an attribute's name, `_` stands for `-`, and is dropped at the end, as in `class_`."""
    spelt = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"'
        for key, value in attributes.items()
    )
    parts = (part for item in content for part in ([item] if isinstance(item, str) else item))
    inside = "".join(part if isinstance(part, Markup) else _escaped(part) for part in parts)
    return Markup(f"<{name}{spelt}>{inside}</{name}>")


def table(heads: Sequence[str], rows: Iterable[Sequence[Content]], kind: str = "") -> Markup:
    body = [tag("tr", (tag("td", cell) for cell in row)) for row in rows]
    if not body:
        return tag("p", "None.")
    head = tag("thead", tag("tr", (tag("th", head) for head in heads)))
    return tag("table", head, tag("tbody", body), class_=kind)


def _escaped(text: str) -> str:
    return escape(printable(text))
