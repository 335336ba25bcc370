import json
from contextlib import closing

import pandas

from host.live.site import Site
from host.live.source import SiteSource
from tests.support.hosting import await_labels, megabytes, served


def test_a_march_replayed_over_udp_is_labelled_and_told_as_its_file_is(shared, teamcue, tmp_path):
    def table(name):
        return pandas.read_csv(tmp_path / name).sort_values(["subject", "t"], ignore_index=True)

    march = shared / "data/gps/march-5s.csv.gz"
    with Site.create(tmp_path / "site", port=0) as site, served(site) as host:
        before = megabytes(host.pid)
        teamcue("replay", march, "--site=site", "--speed=max", cwd=tmp_path)
        await_labels(site, (last := site.record.span()[1]) + 1000, patience=200)
        assert megabytes(host.pid) < before + 100
        options = site.options()
    assert options.lag > 0 and options.decoder == "viterbi"
    teamcue("export", "site", "--out=export.csv", cwd=tmp_path)
    settle = f"--lag={options.lag}", "--decoder=viterbi"
    teamcue("recognise", march, *settle, "--out=file.csv", "--events=file.jsonl", cwd=tmp_path)
    teamcue("recognise", "export.csv", *settle, "--out=again.csv", cwd=tmp_path)

    export, original, columns = table("export.csv"), table("file.csv"), ["team", "activity"]
    assert export[columns].equals(original[columns])
    assert export[columns].equals(table("again.csv")[columns])
    shift = last / 1000 - original.t.max()
    with closing(SiteSource(site.folder)) as source:
        events = [event for _, event in source.events(0, 10_000) if event.t * 1000 <= last]
    lines = map(json.loads, (tmp_path / "file.jsonl").read_text().splitlines())
    in_file = [(round(line["t"], 2), line["text"]) for line in lines]
    assert [(round(event.t - shift, 2), event.text) for event in events] == in_file != []
