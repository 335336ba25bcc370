import lxml.html

from host.formats import read_recording
from host.live.paperwork import operation
from host.reports import report_html
from host.watching import Entry


def test_a_stopped_site_has_a_report_with_what_its_host_told(bench, teamcue, tmp_path):
    assert "0 tracked" in report_html(operation(bench.site))
    bench.walk(range(0, 300, 10), ann=0, bob=5)
    bench.walk(range(300, 1200, 10), ann=0)
    told = [event.as_json() for event in bench.events()]
    assert operation(bench.site).events == told

    details = {"alert": "silent:bob", "who": "Kim", "note": "by radio"}
    with bench.site.record.transaction():
        bench.site.record.add_entries([Entry(bench.ms(1200), "acknowledge", None, details)])
    bench.walk([1200, 1300], ann=0)
    teamcue("report", bench.site.folder, "--out", tmp_path / "r.html", "--out", tmp_path / "r.gpx")
    (alert,) = lxml.html.parse(tmp_path / "r.html").xpath("//table[@class='standing']/tbody/tr")
    assert alert[1].text.startswith("bob has been silent")
    assert alert[3].text.endswith("by Kim: by radio")
    assert len(read_recording(tmp_path / "r.gpx")) == 152
