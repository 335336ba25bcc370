"""From measured bytes and fuel to a board's time, link use and battery life, and a verdict."""

from dataclasses import dataclass
from statistics import fmean

from edge.seal import ENVELOPE
from firmware_sim.boards import CORES, ERROR, Board
from firmware_sim.bundle import Configuration
from firmware_sim.measure import Measures, Part

LONGEST_PAUSE_MS = 100.0
_POLLS_A_SECOND = 50
_LEAK_NOISE = 256  # bytes: a few objects may come and go
_MAX_BATCH = 15
_TITLES = {
    "position": "reading the position",
    "step": "cues and packing",
    "module": "your module",
    "behaviours": "behaviours",
    "link": "sealing and the link",
}


@dataclass(frozen=True)
class Cost:
    """Of one part, for one fix. The last two are at the lowest ratio seen in calibration."""

    allocated_bytes: float
    mean_ms: float
    worst_ms: float
    cautious_mean_ms: float
    cautious_worst_ms: float


@dataclass(frozen=True)
class Report:
    board: str
    fits: bool
    broken: dict[str, str]  # by budget: heap, leak, time or link
    heap_bytes: int
    resident_bytes: int
    peak_bytes: int
    live_bytes: dict[int, int]  # by number of steps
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
    current_ma: float
    battery_hours: float


def judge(
    configuration: Configuration, measures: Measures, longest_pause_ms: float = LONGEST_PAUSE_MS
) -> Report:
    board, link = configuration.board, configuration.board.link
    parts = {name: _cost(board, part, measures.fixes) for name, part in measures.parts.items()}
    step = parts["step"]

    core, rate = CORES[board.core], measures.fixes / measures.seconds
    polls = _POLLS_A_SECOND if configuration.origin else 0
    idling = board.milliseconds(measures.idle_fuel / core.lowest) * polls
    cpu_share = (sum(cost.cautious_mean_ms for cost in parts.values()) * rate + idling) / 1000
    pause = sum(cost.cautious_worst_ms for cost in parts.values())
    pause += board.milliseconds(core.collection)

    frames = measures.frames or [0]
    batch = min((link.payload - ENVELOPE - 1) // max(fmean(frames), 1), _MAX_BATCH)
    exchange = link.airtime_ms(link.payload) + link.airtime_ms(max(measures.replies))
    frame_rate = len(measures.frames) / measures.seconds
    link_share = frame_rate * max(exchange, link.interval_ms) / 1000 / batch
    airtime = sum(map(link.airtime_ms, measures.datagrams)) / 1000 / measures.seconds
    lingering = len(measures.datagrams) * link.linger_ms / 1000 / measures.seconds
    current = _mix(board.idle_ma, board.busy_ma, cpu_share)
    current += _mix(link.idle_ma, link.busy_ma, airtime + lingering)
    current += board.gps_ma if configuration.origin else 0

    slowness = _slowness(parts, cpu_share, pause, longest_pause_ms)
    # All that a part allocates may be live at once. But a long loop makes garbage without end,
    # and its fault is its length.
    garbage = 0 if slowness else max(max(part.allocated) for part in measures.parts.values())
    peak = max(measures.loading_peak, max(measures.live.values()) + garbage)
    faults = {
        "leak": _leak(measures.live),
        "heap": peak > board.heap and f"it needs up to {peak:,} B, and has {board.heap:,} B",
        "time": slowness,
        "link": link_share > 1
        and f"{link.name} carries too few frames for fixes at {rate:.3g} Hz: set a tolerance",
    }
    broken = {budget: fault for budget, fault in faults.items() if fault}
    return Report(
        board=board.name,
        fits=not broken,
        broken=broken,
        heap_bytes=board.heap,
        resident_bytes=measures.resident,
        peak_bytes=peak,
        live_bytes=_milestones(measures.live),
        allocated_bytes_per_step=step.allocated_bytes,
        step_ms=step.mean_ms,
        step_ms_range=(step.mean_ms / ERROR[1], step.mean_ms / ERROR[0]),
        worst_step_ms=step.worst_ms,
        parts=parts,
        cpu_share=cpu_share,
        longest_pause_ms=pause,
        frame_bytes=max(frames),
        mean_frame_bytes=fmean(frames),
        datagram_bytes=max(frames) + ENVELOPE,
        link=link.name,
        frames_per_second=frame_rate,
        link_bytes_per_second=sum(measures.datagrams) / measures.seconds,
        link_share=link_share,
        airtime_share=airtime,
        current_ma=current,
        battery_hours=board.battery_mah / current,
    )


def describe(report: Report) -> str:
    r = report
    live = ", ".join(f"{size:,} B after {steps:,} steps" for steps, size in r.live_bytes.items())
    return "\n".join(
        [
            f"{r.board}: {'fits' if r.fits else 'does not fit'}",
            f"Heap     {r.resident_bytes:,} B resident, at most {r.peak_bytes:,} B at its peak, "
            f"of {r.heap_bytes:,} B",
            f"         {live}",
            f"A fix    {'':22}{'allocates':>10}{'mean':>11}{'worst':>11}",
            *(
                f"         {_TITLES[name]:22}{cost.allocated_bytes:8,.0f} B"
                f"{cost.mean_ms:8.2f} ms{cost.worst_ms:8.2f} ms"
                for name, cost in r.parts.items()
            ),
            f"         Times are estimates: a step may take {r.step_ms_range[0]:.2f} to "
            f"{r.step_ms_range[1]:.2f} ms. At their most cautious,",
            f"         the processor is {r.cpu_share:.0%} busy, and the longest pause is "
            f"{r.longest_pause_ms:.0f} ms.",
            f"Frames   {r.mean_frame_bytes:.1f} B on average, at most {r.frame_bytes} B "
            f"({r.datagram_bytes} B sealed), {r.frames_per_second:.2f} a second",
            f"Link     {r.link}: {r.link_bytes_per_second:.0f} B a second, {r.link_share:.2%} of "
            f"what it can carry, on the air {r.airtime_share:.2%} of the time",
            f"Battery  {r.battery_hours:.0f} h on {r.battery_hours * r.current_ma:,.0f} mAh, at "
            f"{r.current_ma:.0f} mA by the board's stated currents",
        ]
    )


def _cost(board: Board, part: Part, fixes: int) -> Cost:
    core = CORES[board.core]
    usual, lowest = core.allocating if any(part.allocated) else core.integer, core.lowest
    if part.uses_ulab and core.ulab:
        usual = lowest = core.ulab
    fuel = fmean(part.fuel[:fixes]), max(part.fuel)
    times = (board.milliseconds(used / ratio) for ratio in (usual, lowest) for used in fuel)
    return Cost(fmean(part.allocated), *times)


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
