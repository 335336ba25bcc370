"""NMEA 0183: bytes in, fixes out. Angles are integers, as a board's floats would lose a metre."""

from edge import TYPE_CHECKING, const

if TYPE_CHECKING:
    # Milliseconds since midnight, latitude, longitude, and then the Unix day, accuracy in
    # decimetres, hundredths of a knot and compass degrees, each -1 if not given.
    Fix = tuple[int, int, int, int, int, int, int]

DEGREE = const(6000000)  # angles are in 1e-5 of a minute, which is under 2 cm
_MAX_SENTENCE = const(120)  # the standard says 82, and precise receivers exceed it
_MAX_HDOP = const(200)  # tenths

_RMC = const(1)
_GGA = const(2)
_GNS = const(4)
_GLL = const(8)
# Each kind's bit, and the fields of its time and its latitude.
_LAYOUTS = {b"RMC": (_RMC, 1, 3), b"GGA": (_GGA, 1, 2), b"GNS": (_GNS, 1, 2), b"GLL": (_GLL, 5, 1)}
# Centimetres of error for each unit of HDOP, by GGA's quality, as the host reckons for files.
# The qualities that are left out are no fix: dead reckoning, typed in, or simulated.
_RANGE_ERROR = {b"1": 500, b"2": 250, b"3": 500, b"4": 5, b"5": 50, b"9": 500}
_UNMEASURED = b"NEMS"  # the same, as letters


class Parser:
    """Joins the sentences of one moment into one fix, which any of them can veto.

    A moment is complete when it has had the kinds of sentence that the last two both had.
    """

    def __init__(self) -> None:
        self.errors = self.sentences = self.unwanted = 0  # `sentences` counts sound ones it needs
        self.satellites = -1
        self._unfinished = b""
        self._clock = self._date = b""  # two fields as last read, to save reading them again
        self._time = self._today = -1
        self._seen = self._seen_before = self._expected = self._lat = self._lon = 0
        self._begin()

    def feed(self, data: bytes) -> "list[Fix]":
        """A fix for each moment that these bytes complete."""
        fixes: list[Fix] = []
        data, self._unfinished = self._unfinished + data if self._unfinished else data, b""
        start = data.find(b"$")
        while start >= 0:
            after = data.find(b"$", start + 1)
            end = len(data) if after < 0 else after
            star = data.find(b"*", start, end)
            if 0 <= star < end - 2 and star - start <= _MAX_SENTENCE:
                try:
                    self._read(data, start + 1, star, fixes)
                except (ValueError, IndexError):
                    self.errors += 1
            elif after < 0 and end - start < _MAX_SENTENCE + 3:
                self._unfinished = data[start:]
            else:
                self.errors += 1
            start = after
        return fixes

    def _read(self, data: bytes, start: int, star: int, fixes: "list[Fix]") -> None:
        text = data[start:star]
        layout = _LAYOUTS.get(text[2:5])
        if layout is None or text[0] == 80:  # P starts a maker's own, such as PGRMC
            self.unwanted += 1
            return
        checksum = int(data[star + 1 : star + 3], 16)
        for byte in text:
            checksum ^= byte
        if checksum:
            raise ValueError
        self.sentences += 1
        kind, time, place = layout
        fields = text.split(b",")
        if fields[time] != self._clock:
            self._move_on(fields[time], fixes)

        if kind == _RMC:
            is_measured = self._read_rmc(fields)
        elif kind == _GLL:
            is_measured = fields[6] == b"A" and _is_measured(fields, 7)
        else:
            is_measured = self._read_quality(fields, kind)
        if not is_measured:
            self._is_over = True
        elif not (self._lat or self._lon):
            lat = _angle(fields[place], fields[place + 1], b"N", b"S", 90)
            self._lon = _angle(fields[place + 2], fields[place + 3], b"E", b"W", 180)
            self._lat = lat
        self._seen |= kind
        if self._seen & self._expected == self._expected:
            self._finish(fixes)

    def _move_on(self, clock: bytes, fixes: "list[Fix]") -> None:
        time = _time_of_day(clock) if clock else -1
        self._clock = clock
        if time != self._time:
            self._finish(fixes)
            self._expected = self._seen & (self._seen_before or self._seen) & ~_GLL
            self._time, self._seen_before, self._seen = time, self._seen, 0
            self._begin()

    def _begin(self) -> None:
        self._is_over = self._time < 0
        self._lat = self._lon = 0
        self._day = self._accuracy = self._knots = self._course = -1

    def _finish(self, fixes: "list[Fix]") -> None:
        # Some receivers claim to be at (0, 0) until they lock on.
        if not self._is_over and (self._lat or self._lon):
            self._is_over = True
            lat, lon, day = self._lat, self._lon, self._day
            fixes.append((self._time, lat, lon, day, self._accuracy, self._knots, self._course))

    def _read_rmc(self, fields: "list[bytes]") -> bool:
        if fields[2] != b"A" or not _is_measured(fields, 12):
            return False
        if fields[9] != self._date:
            self._date, self._today = fields[9], _day(fields[9])
        self._day = self._today
        self._knots = _decimal(fields[7], 2) if fields[7] else -1
        self._course = _decimal(fields[8], 0) if fields[8] else -1
        return True

    def _read_quality(self, fields: "list[bytes]", kind: int) -> bool:
        quality = fields[6]
        if kind == _GNS:  # a letter for each constellation
            quality = b"1" if quality.strip(_UNMEASURED) else b"0"
        count = int(fields[7]) if fields[7] else -1
        # Some receivers count each constellation in a sentence of its own.
        self.satellites = max(count, self.satellites) if self._seen & (_GGA | _GNS) else count
        if quality not in _RANGE_ERROR:
            return False
        hdop = _decimal(fields[8], 1) if fields[8] else 0
        self._accuracy = (hdop * _RANGE_ERROR[quality] + 99) // 100 or -1
        return hdop <= _MAX_HDOP


def _is_measured(fields: "list[bytes]", mode: int) -> bool:
    return len(fields) <= mode or not fields[mode] or fields[mode] not in _UNMEASURED


def _decimal(field: bytes, places: int) -> int:
    """A number that is not negative, times 10 to the `places`."""
    digits = field.replace(b".", b"", 1)
    if not digits.isdigit():
        raise ValueError
    extra = len(digits) - field.find(b".") - places if len(digits) < len(field) else -places
    if extra > 0:
        return int((int(digits) // 10 ** (extra - 1) + 5) // 10)
    return int(digits) * 10**-extra if extra else int(digits)


def _time_of_day(field: bytes) -> int:
    clock = _decimal(field, 3)
    hours, minutes, rest = clock // 10000000, clock // 100000 % 100, clock % 100000
    if hours > 23 or minutes > 59 or rest >= 61000:
        raise ValueError
    return (hours * 60 + minutes) * 60000 + rest


def _angle(field: bytes, side: bytes, positive: bytes, negative: bytes, limit: int) -> int:
    written = _decimal(field, 5)
    minutes = written % 10000000
    angle = written // 10000000 * DEGREE + minutes
    if minutes > DEGREE or angle > limit * DEGREE or (side != positive and side != negative):
        raise ValueError
    return angle if side == positive else -angle


def _day(field: bytes) -> int:
    """The Unix day of a ddmmyy from 1980 to 2079. The host mends a rolled-over week."""
    if len(field) != 6 or not field.isdigit():
        return -1
    date = int(field)
    # Years that start in March end with their leap day.
    years, month = divmod((date + 20) % 100 * 12 + date // 100 % 100 - 3, 12)
    return 3711 + years * 1461 // 4 + (month * 153 + 2) // 5 + date // 10000
