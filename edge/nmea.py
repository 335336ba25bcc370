"""NMEA 0183: bytes in, fixes out. Angles are integers, as a board's floats would lose a metre."""

from array import array

from edge import const

DEGREE = const(6000000)  # angles are in 1e-5 of a minute, which is under 2 cm
_MAX_SENTENCE = const(120)  # the standard says 82, and precise receivers exceed it
_RATING_LASTS = const(5000)  # milliseconds for which one moment's quality stands
_MAX_HDOP = const(200)  # tenths

_RMC = const(1)
_GGA = const(2)
_GNS = const(4)
_GLL = const(8)
# Each kind's bit, and the fields of its time and its latitude.
_LAYOUTS = {b"RMC": (_RMC, 1, 3), b"GGA": (_GGA, 1, 2), b"GNS": (_GNS, 1, 2), b"GLL": (_GLL, 5, 1)}
# Centimetres of error for each unit of HDOP, by GGA's quality, as the host reckons for files.
# A 0 is no fix: none, dead reckoning, typed in, or simulated.
_RANGE_ERROR = 0, 500, 250, 500, 5, 50, 0, 0, 0, 500
_UNMEASURED = b"NEMS"  # the same, as letters


class Parser:
    """Joins the sentences of one moment into one fix, which any of them can veto.

    A moment is complete when it has had the kinds of sentence that the last two both had. A fix
    is milliseconds since midnight, latitude, longitude, and then the Unix day, the accuracy in
    decimetres, hundredths of a knot and compass degrees, each -1 if not given.
    """

    def __init__(self) -> None:
        self.errors = self.sentences = self.unwanted = 0  # `sentences` counts sound ones it needs
        self.satellites = self._time = self._today = self._rated_at = -1
        self._accuracy = -1  # by the latest GGA or GNS; 0 is a veto
        self._unfinished = b""
        self._clock = self._date = b""  # two fields as last read, to save reading them again
        self._seen = self._seen_before = self._expected = 0
        self._fix: list[int] | None = None  # of this moment, until it is given or vetoed

    def feed(self, data: bytes) -> "list[list[int]]":
        """A fix for each moment that these bytes complete."""
        fixes: list[list[int]] = []
        data, self._unfinished = self._unfinished + data if self._unfinished else data, b""
        start = data.find(b"$")
        while start >= 0:
            after = data.find(b"$", start + 1)
            end = len(data) if after < 0 else after
            star = data.find(b"*", start, end)
            if 0 <= star < end - 2 and star - start <= _MAX_SENTENCE:
                try:
                    self._read(data, start, star, fixes)
                except (ValueError, IndexError, OverflowError):
                    self.errors += 1
            elif after < 0 and end - start < _MAX_SENTENCE + 3:
                self._unfinished = data[start:]
            else:
                self.errors += 1
            start = after
        return fixes

    def _read(self, data: bytes, start: int, star: int, fixes: "list[list[int]]") -> None:
        layout = star > start + 5 and _LAYOUTS.get(data[start + 3 : start + 6])
        if not layout or data[start + 1] == 80:  # P starts a maker's own, such as PGRMC
            self.unwanted += 1
            return
        # The checksum is taken two bytes at a time, so the $ is left on if that evens the length.
        checksum = int(data[star + 1 : star + 3], 16)
        if (star - start) & 1:
            start += 1
        else:
            checksum ^= data[start]
        text = data[start:star]
        for pair in array("H", text):
            checksum ^= pair
        if checksum >> 8 != checksum & 0xFF:
            raise ValueError
        self.sentences += 1
        kind, time, place = layout
        fields = text.split(b",")
        if fields[time] != self._clock:
            self._move_on(fields[time], fixes)

        fix = self._fix
        if kind & (_GGA | _GNS):
            count = int(fields[7] or b"0")
            if count > self.satellites or not self._seen & (_GGA | _GNS):
                self.satellites = count  # some receivers have a sentence for each constellation
            # A GNS has a letter for each constellation.
            quality = bool(fields[6].strip(_UNMEASURED)) if kind == _GNS else int(fields[6] or b"0")
            error, hdop = _RANGE_ERROR[quality], _rough(fields[8], 10)
            self._rated_at, self._accuracy = self._time, 0
            if error and hdop <= _MAX_HDOP:
                self._accuracy = (hdop * error + 99) // 100 if hdop > 0 else -1
        else:
            status, mode = (2, 12) if kind == _RMC else (6, 7)
            is_guess = len(fields) > mode and fields[mode] and fields[mode] in _UNMEASURED
            if fields[status] != b"A" or is_guess:
                fix = None
            elif fix and kind == _RMC:
                if fields[9] != self._date:
                    self._date, self._today = fields[9], _day(fields[9])
                fix[3], fix[5], fix[6] = self._today, _rough(fields[7], 100), _rough(fields[8], 1)
        # Some receivers claim to be at (0, 0) until they lock on, so that stands for nowhere.
        if fix and not (fix[1] or fix[2]) and (self._accuracy or kind & (_RMC | _GLL)):
            fix[1], fix[2] = _angle(fields, place, b"SN", 90), _angle(fields, place + 2, b"WE", 180)
        self._seen |= kind
        self._fix = fix
        if self._seen & self._expected == self._expected:
            self._finish(fixes)

    def _finish(self, fixes: "list[list[int]]") -> None:
        fix = self._fix
        if fix and (fix[1] or fix[2]):
            self._fix = None
            if 0 <= self._time - self._rated_at <= _RATING_LASTS:
                fix[4] = self._accuracy
            if fix[4]:
                fixes.append(fix)

    def _move_on(self, clock: bytes, fixes: "list[list[int]]") -> None:
        time = _decimal(clock, 3)
        if time >= 0:
            hours, minutes, rest = time // 10000000, time // 100000 % 100, time % 100000
            if hours > 23 or minutes > 59 or rest >= 61000:
                raise ValueError
            time = (hours * 60 + minutes) * 60000 + rest
        self._clock = clock
        if time != self._time:
            if self._fix:
                self._finish(fixes)
            self._fix = [time, 0, 0, -1, -1, -1, -1] if time >= 0 else None
            self._expected = self._seen & (self._seen_before or self._seen) & ~_GLL
            self._time, self._seen_before, self._seen = time, self._seen, 0


def _rough(field: bytes, scale: int) -> int:
    return round(float(field) * scale) if field else -1


def _decimal(field: bytes, places: int) -> int:
    """Exactly, a number times 10 to the `places`, or -1 for an empty field."""
    if not field:
        return -1
    value, point = int(field.replace(b".", b"", 1)), field.find(b".")
    if point >= 0:
        places += point + 1 - len(field)
    if places < 0:
        return int((value // 10 ** (-1 - places) + 5) // 10)
    return value * 10**places if places else value


def _angle(fields: "list[bytes]", place: int, sides: bytes, limit: int) -> int:
    written = _decimal(fields[place], 5)
    minutes = written % 10000000
    angle = written // 10000000 * DEGREE + minutes
    if written < 0 or minutes > DEGREE or angle > limit * DEGREE or not fields[place + 1]:
        raise ValueError
    return angle if sides.index(fields[place + 1]) else -angle


def _day(field: bytes) -> int:
    """The Unix day of a ddmmyy from 1980 to 2079. The host mends a rolled-over week."""
    if len(field) != 6 or not field.isdigit():
        return -1
    date = int(field)
    # Years that start in March end with their leap day.
    years, month = divmod((date + 20) % 100 * 12 + date // 100 % 100 - 3, 12)
    return 3711 + years * 1461 // 4 + (month * 153 + 2) // 5 + date // 10000
