"""From measured bytes and fuel to a board's time, link use and battery life, and a verdict."""

from dataclasses import dataclass
from statistics import fmean

from edge.seal import ENVELOPE
from firmware_sim.boards import CORES, Board
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.measure import Measures, Usage

LONGEST_PAUSE_MS = 100.0
_LEAK_NOISE = 256  # bytes: a few objects may come and go
_TITLES = {
    "position": "reading the position",
    "step": "cues and packing",
    "module": "your module",
    "behaviours": "behaviours",
    "link": "sealing and the link",
    "loop": "the rest of the loop",
}


@dataclass(frozen=True)
class Cost:
    """Of one part, from one fix to the next. The last three span all ratios in the calibration."""

    allocated_bytes: float
    mean_ms: float
    worst_ms: float
    hopeful_mean_ms: float
    cautious_mean_ms: float
    cautious_worst_ms: float


@dataclass(frozen=True)
class Assessment:
    board: str
    library: bool
    fits: bool
    broken: dict[str, str]  # by budget: heap, leak, time or link
    heap_bytes: int
    resident_bytes: int
    peak_bytes: int
    live_bytes: dict[int, int]  # by number of steps
    second_ms: float  # all the work in a second, with its share of collecting garbage
    second_ms_range: tuple[float, float]
    allocated_bytes_per_second: float
    allocated_bytes_per_step: float
    step_ms: float
    step_ms_range: tuple[float, float]
    worst_step_ms: float
    parts: dict[str, Cost]
    cpu_share: float  # cautious, as is the pause
    longest_pause_ms: float
    frame_bytes: int  # the largest
    mean_frame_bytes: float
    datagram_bytes: int  # of that frame alone
    link: str
    frames_per_second: float
    link_bytes_per_second: float
    link_share: float  # of the frames that it could carry
    airtime_share: float
    notes: list[dict[str, object]]  # that reached the host
    currents_ma: dict[str, float]
    current_ma: float
    battery_hours: float


def judge(
    configuration: Configuration, measures: Measures, longest_pause_ms: float = LONGEST_PAUSE_MS
) -> Assessment:
    board, link = configuration.board, configuration.board.link
    parts = {name: _cost(board, part, measures.fixes) for name, part in measures.parts.items()}
    step, rate = parts["step"], measures.fixes / measures.seconds

    allocated = rate * sum(cost.allocated_bytes for cost in parts.values())
    collection = board.milliseconds(CORES[board.core].collection)
    # The calibration's collection was of a heap of 192 KB, and a smaller one is quicker.
    collecting = collection * allocated / 192_000
    second, hopeful, cautious = (
        collecting + rate * sum(getattr(cost, name) for cost in parts.values())
        for name in ("mean_ms", "hopeful_mean_ms", "cautious_mean_ms")
    )
    pause = collection + sum(cost.cautious_worst_ms for cost in parts.values())
    slowness = _slowness(parts, cautious / 1000, pause, longest_pause_ms)

    # All that a part allocates may be live at once. But a long loop makes garbage without end,
    # and its fault is its length.
    garbage = 0 if slowness else max(max(part.allocated) for part in measures.parts.values())
    peak = max(measures.loading_peak, max(measures.live.values()) + garbage)
    frames, link_share = measures.frames or [0], _link_share(configuration, measures)
    faults = {
        "leak": _leak(measures.live),
        "heap": peak > board.heap and f"it needs up to {peak:,} B, and has {board.heap:,} B",
        "time": slowness,
        "link": link_share > 1
        and f"{link.name} cannot carry so many frames: give more time between them, or a tolerance",
    }
    broken = {budget: fault for budget, fault in faults.items() if fault}
    airtime = sum(map(link.airtime_ms, measures.datagrams)) / 1000 / measures.seconds
    currents = _currents(configuration, measures, cautious / 1000, airtime)
    return Assessment(
        board=board.name,
        library=configuration.origin is None,
        fits=not broken,
        broken=broken,
        heap_bytes=board.heap,
        resident_bytes=measures.resident,
        peak_bytes=peak,
        live_bytes=_milestones(measures.live),
        second_ms=second,
        second_ms_range=(hopeful, cautious),
        allocated_bytes_per_second=allocated,
        allocated_bytes_per_step=step.allocated_bytes,
        step_ms=step.mean_ms,
        step_ms_range=(step.hopeful_mean_ms, step.cautious_mean_ms),
        worst_step_ms=step.worst_ms,
        parts=parts,
        cpu_share=cautious / 1000,
        longest_pause_ms=pause,
        frame_bytes=max(frames),
        mean_frame_bytes=fmean(frames),
        datagram_bytes=max(frames) + ENVELOPE + 2,
        link=link.name,
        frames_per_second=len(measures.frames) / measures.seconds,
        link_bytes_per_second=sum(measures.datagrams) / measures.seconds,
        link_share=link_share,
        airtime_share=airtime,
        notes=measures.notes,
        currents_ma=currents,
        current_ma=sum(currents.values()),
        battery_hours=board.battery_mah / sum(currents.values()),
    )


def describe(report: Assessment) -> str:
    r = report
    live = ", ".join(f"{size:,} B after {steps:,} steps" for steps, size in r.live_bytes.items())
    currents = " + ".join(f"{name} {ma:.1f}" for name, ma in r.currents_ma.items())
    role = "as a robot's library" if r.library else "as a GPS tracker"
    lines = [
        f"{r.board}, {role}: {'fits' if r.fits else 'does not fit'}",
        f"A second {r.second_ms:.1f} ms of work (an estimate: {r.second_ms_range[0]:.1f} to "
        f"{r.second_ms_range[1]:.1f}), which allocates {r.allocated_bytes_per_second:,.0f} B",
        f"A fix    {'':22}{'allocates':>10}{'mean':>11}{'worst':>11}",
        *(
            f"         {_TITLES[name]:22}{cost.allocated_bytes:8,.0f} B"
            f"{cost.mean_ms:8.2f} ms{cost.worst_ms:8.2f} ms"
            for name, cost in r.parts.items()
        ),
        f"         At the most cautious, the longest pause is {r.longest_pause_ms:.0f} ms.",
        f"Heap     {r.resident_bytes:,} B resident, at most {r.peak_bytes:,} B at its peak, "
        f"of {r.heap_bytes:,} B",
        f"         {live}",
        f"Frames   {r.mean_frame_bytes:.1f} B on average, at most {r.frame_bytes} B "
        f"({r.datagram_bytes} B sealed), {r.frames_per_second * 60:.3g} a minute",
        f"Link     {r.link}: {r.link_bytes_per_second:.0f} B a second, {r.link_share:.2%} of "
        f"what it can carry, on the air {r.airtime_share:.2%} of the time",
        f"Battery  {r.battery_hours:.0f} h on {r.battery_hours * r.current_ma:,.0f} mAh, by the "
        f"board's stated currents: {currents} mA",
    ]
    if r.notes:
        lines.append(f"Notes    {len(r.notes)} reached the host; the last was {r.notes[-1]}")
    return "\n".join(lines)


def _cost(board: Board, part: Usage, fixes: int) -> Cost:
    core = CORES[board.core]
    lowest = core.ulab if part.uses_ulab else core.lowest
    usual = core.usual if lowest == core.lowest else lowest  # software floats are a case apart
    mean, worst = fmean(part.fuel[:fixes]), max(part.fuel)
    counts = mean / usual, worst / usual, mean / core.highest, mean / lowest, worst / lowest
    return Cost(fmean(part.allocated[:fixes]), *map(board.milliseconds, counts))


def _link_share(configuration: Configuration, measures: Measures) -> float:
    link, size = configuration.board.link, fmean(measures.frames or [1])
    if link.slot_ms:
        turn = max(link.slot_ms, link.airtime_ms(ENVELOPE + 2 + size) / link.duty)
        return measures.subjects * turn / configuration.every_ms
    report = link.airtime_ms(link.payload)
    exchange = max(report + link.airtime_ms(max(measures.replies, default=0)), report / link.duty)
    batch = (link.payload - ENVELOPE - 4) // size
    wanted = len(measures.frames)
    if not (configuration.every_ms or configuration.tolerance):  # a full link delivers fewer
        wanted = measures.fixes * measures.subjects
    return wanted / measures.seconds * exchange / 1000 / batch


def _currents(
    configuration: Configuration, measures: Measures, busy: float, airtime: float
) -> dict[str, float]:
    board, link = configuration.board, configuration.board.link
    lingering = len(measures.datagrams) * link.linger_ms / 1000 / measures.seconds
    radio = _mix(link.idle_ma, link.busy_ma, airtime + lingering)
    if link.sleep_ma is not None:
        asleep = max(1 - measures.awake_seconds / measures.seconds, 0)
        radio -= (link.idle_ma - link.sleep_ma) * asleep
    currents = {"processor": _mix(board.idle_ma, board.busy_ma, busy), "radio": radio}
    return currents | ({"receiver": board.gps_ma} if configuration.origin else {})


def _mix(idle: float, busy: float, share: float) -> float:
    return idle + (busy - idle) * min(share, 1)


def _leak(live: dict[int, int]) -> str | None:
    """A buffer that fills early is no leak. A list doubles, so over half of the run must count."""
    steps, sizes = list(live), list(live.values())
    early = max(len(steps) * 2 // 5, 1)
    growth = min(sizes[-2:]) - max(sizes[:early])
    if growth <= _LEAK_NOISE:
        return None
    return (
        f"the live heap grew by {growth:,} B between steps {steps[early - 1]:,} and {steps[-1]:,}"
    )


def _slowness(parts: dict[str, Cost], share: float, pause: float, limit: float) -> str | None:
    if share > 1:
        slowest = max(parts, key=lambda name: parts[name].cautious_mean_ms)
        return f"it may need {share:.0%} of the processor, most for {_TITLES[slowest]}"
    if pause > limit:
        slowest = max(parts, key=lambda name: parts[name].cautious_worst_ms)
        return f"a fix may take {pause:.0f} ms, of {limit:g} allowed, most for {_TITLES[slowest]}"
    return None


def _milestones(live: dict[int, int]) -> dict[int, int]:
    return {steps: size for steps, size in live.items() if steps in (1000, max(live))}
