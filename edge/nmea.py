"""NMEA 0183: bytes in, fixes out. Angles are integers, as a board's floats would lose a metre."""

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    # Milliseconds since midnight, latitude, longitude and, if the sentence has it, the Unix day.
    Fix = tuple[int, int, int, int | None]

DEGREE = const(60000000)  # angles are in millionths of a minute
_MAX_SENTENCE = const(120)  # the standard says 82, and precise receivers exceed it

# The fields of the time, the latitude and the status, and the status letters that mean no fix.
_LAYOUTS = (
    (b"RMC", 1, 3, 2, b"V"),
    (b"GGA", 1, 2, 6, b"0"),
    (b"GNS", 1, 2, 6, b"N"),
    (b"GLL", 5, 1, 6, b"V"),
)


class Parser:
    def __init__(self) -> None:
        self.errors = 0
        self._sentence: bytes | None = None  # what has come since its $

    def feed(self, data: bytes) -> "list[Fix]":
        """A fix for each sentence with a position that these bytes complete."""
        fixes = []
        text = self._sentence
        for index, piece in enumerate(data.split(b"$")):
            if index:
                self.errors += text is not None
                text = b""
            if text is None:
                continue
            text += piece
            star = text.find(b"*", 0, _MAX_SENTENCE)
            if 0 <= star < len(text) - 2:
                try:
                    fix = _read(text[:star], text[star + 1 : star + 3])
                    if fix:
                        fixes.append(fix)
                except (ValueError, IndexError):
                    self.errors += 1
                text = None
            elif star < 0 and len(text) >= _MAX_SENTENCE:
                self.errors += 1
                text = None
        self._sentence = text
        return fixes


def _read(text: bytes, claimed: bytes) -> "Fix | None":
    kind = text[2:5]
    for name, time, place, status, void in _LAYOUTS:
        if name != kind or text[:1] == b"P":  # P starts a maker's own sentence, such as PGRMC
            continue
        checksum = int(claimed, 16)
        for byte in text:
            checksum ^= byte
        if checksum:
            raise ValueError
        fields = text.split(b",")
        if not fields[status].strip(void):
            return None
        clock = _decimal(fields[time], 3)
        hours, minutes, rest = clock // 10000000, clock // 100000 % 100, clock % 100000
        if hours > 23 or minutes > 59 or rest >= 61000:
            raise ValueError
        lat = _angle(fields[place], (b"S", b"N").index(fields[place + 1]), 90)
        lon = _angle(fields[place + 2], (b"W", b"E").index(fields[place + 3]), 180)
        day = _day(fields[9]) if name == b"RMC" else None
        # Some receivers claim to be at (0, 0) until they lock on.
        return ((hours * 60 + minutes) * 60000 + rest, lat, lon, day) if lat or lon else None
    return None


def _decimal(field: bytes, places: int) -> int:
    parts = (field + b".").split(b".")
    digits = parts[0] + (parts[1] + b"000000")[:places]
    if not (parts[0] and digits.isdigit()):
        raise ValueError
    return int(digits)


def _angle(field: bytes, positive: int, limit: int) -> int:
    degrees, minutes = divmod(_decimal(field, 6), 100000000)
    angle = degrees * DEGREE + minutes
    if minutes > DEGREE or angle > limit * DEGREE:
        raise ValueError
    return angle if positive else -angle


def _day(field: bytes) -> "int | None":
    """The Unix day of a ddmmyy from 1980 to 2079. The host mends a rolled-over week."""
    if len(field) != 6 or not field.isdigit():
        return None
    date = int(field)
    # Years that start in March end with their leap day.
    years, month = divmod((date + 20) % 100 * 12 + date // 100 % 100 - 3, 12)
    return 3711 + years * 1461 // 4 + (month * 153 + 2) // 5 + date // 10000
