import pytest

from host.formats.projection import to_degrees
from host.live import clock
from host.live.intake.intake import Intake
from host.live.labelling.labeller import Labeller
from host.live.protocols.messages import Report
from host.live.site import Site
from host.live.source import SiteSource
from host.page import shapes

ORIGIN = (12.5, 45.25)


class Bench:
    """A host with no sockets or processes, whose clock the test sets. Times are seconds."""

    def __init__(self, folder, **settings):
        self.site = Site.create(folder, **{"origin": ORIGIN} | settings)
        self.labels, self.source = self.site.open_labels(), SiteSource(folder)
        self.epoch = clock.now() // 1000 * 1000 - 3_600_000
        self.now, self.said = self.epoch, []
        self.restart()

    def restart(self):
        self.intake, self.labeller = Intake(self.site, self.said.append), None

    def ms(self, t):
        return self.epoch + round(t * 1000)

    def phone(self, name):
        self.site.registry.enrol(name)
        return self.site.registry.phone(name)

    def report(self, device, report):
        device = self.phone(device) if isinstance(device, str) else device
        self.intake.refresh()
        self.intake.report(device, lambda: report, self.now)

    def fix(self, device, t, x, y=0.0):
        self.report(device, Report(*to_degrees(x, y, ORIGIN), self.ms(t)))

    def at(self, t):
        """Commit, and move the clock on."""
        self.now = self.ms(t)
        self.intake.commit(self.now)

    def walk(self, times, **lanes):
        """Each subject walks east along a line, and sends each fix at once."""
        for t in times:
            self.at(t)
            for name, y in lanes.items():
                self.fix(name, t, 1.4 * t, y)
        self.at(t)

    def label(self):
        self.labeller = self.labeller or Labeller(self.site, self.labels)
        self.labeller.catch_up()

    def present(self):
        self.label()
        return {subject["name"]: subject for subject in shapes.state(self.source)["subjects"]}

    def history(self, start=-1e6, end=1e6):
        import pandas

        self.label()
        ticks = self.source.ticks(self.ms(start), self.ms(end))
        table = pandas.DataFrame(shapes.columns(ticks, self.source.setting()))
        return table.assign(t=table.t - self.epoch / 1000)

    def events(self):
        self.label()
        return [event for _, event in self.source.events(0, 10_000)]

    def devices(self):
        self.intake.commit(self.now + 1000, move_clock=False)
        found = self.site.contacts.devices(self.now)
        return {device["name"]: device for device in found}

    @property
    def counters(self):
        return {name: count for name, count in self.intake.counters.items() if count}


@pytest.fixture
def make_bench(tmp_path):
    return lambda name="site", **settings: Bench(tmp_path / name, **settings)


@pytest.fixture
def bench(make_bench):
    return make_bench()
