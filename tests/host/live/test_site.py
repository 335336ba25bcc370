import json

import pytest

from host.errors import InputError
from host.live import enrolment
from host.live.roster import Listed, read_roster
from host.live.settings import Settings
from host.live.site import Site


@pytest.fixture
def site(tmp_path):
    with Site.create(tmp_path / "site", max_subjects=3) as made:
        yield made


def test_a_new_site_is_private_and_closed_to_the_network(site):
    enrolment.write_sheet(site, [enrolment.enrol(site, "a")])
    assert not [p for p in [site.folder, *site.folder.iterdir()] if p.stat().st_mode & 0o077]
    settings = site.settings
    assert (settings.listen, settings.mqtt, settings.cot_port) == ("127.0.0.1", None, None)


def test_every_example_in_site_toml_is_valid(site):
    path = site.folder / "site.toml"
    lines = [line.removeprefix("# ") for line in path.read_text().splitlines()]
    path.write_text("\n".join(line for line in lines if line.split(" = ")[0].isidentifier()))
    with Site(site.folder) as again:
        assert again.settings.model_fields_set == set(Settings.model_fields)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "absent.json"}, "no such model"),
        ({"zone": "Mars/Olympus"}, "time zone"),
        ({"lag": 2, "window": 5}, "more lag"),
        ({"tiles": "absent.mbtiles"}, "absent.mbtiles"),
        ({"origin": (95, 0)}, "origin"),
        ({"public_url": "example.org"}, "public_url"),
        ({"tls_key": "key.pem"}, "both"),
        ({"landmarks": "absent.json"}, "absent.json"),
    ],
)
def test_a_bad_option_leaves_no_folder(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        Site.create(tmp_path / "site", **options)
    assert list(tmp_path.iterdir()) == []


def test_landmarks_in_degrees_place_a_site_and_faults_name_the_users_file(tmp_path):
    (places := tmp_path / "places.json").write_text('{"hut": {"lat": 46.5, "lon": 7.9}}')
    (plan := tmp_path / "mine.toml").write_text('[[task]]\nname = "go"\nlasts = 1\nat = "hat"')
    with pytest.raises(InputError, match=r"mine\.toml.*hat"):
        Site.create(tmp_path / "site", landmarks=places, plan=plan)
    assert Site.create(tmp_path / "site", landmarks=places).origin == (46.5, 7.9)


def test_a_bad_plan_keeps_a_host_down_only_until_the_site_is_in_use(bench):
    bench.site.plan_path.write_text("[[task]\n")
    with pytest.raises(InputError, match=r"plan\.toml"):
        bench.site.check()
    bench.walk(range(3), ann=0)
    bench.site.check()


def test_a_site_is_never_made_over_another(site):
    with pytest.raises(InputError, match="not empty"):
        Site.create(site.folder)


def test_a_later_format_and_a_damaged_database_are_refused(site):
    site.record.sql.execute("PRAGMA user_version = 99")
    site.close()
    with pytest.raises(InputError, match=r"format 99.*format 2"):
        Site(site.folder)
    (site.folder / "record.db").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"record\.db"):
        Site(site.folder)


def test_enrolling_again_keeps_the_secret_until_it_is_revoked(site):
    first = enrolment.enrol(site, "Zoe\u0308", "red")
    assert enrolment.enrol(site, " Zo\u00eb") == first
    site.registry.revoke(first["device"])
    assert site.registry.by_secret(first["secret"]) is None
    assert enrolment.enrol(site, "Zo\u00eb")["secret"] != first["secret"]


@pytest.mark.parametrize("name", ["", "a\x1b[2J", "x" * 101, "\udcff", "a\uffff"])
def test_unfit_names(site, name):
    with pytest.raises(InputError, match="cannot be a name"):
        site.registry.enrol(name)


def test_a_roster_past_the_limit_enrols_nobody(site, tmp_path):
    (tmp_path / "roster").write_text("a\nb\nc\nd\n")
    with pytest.raises(InputError, match="max_subjects"):
        enrolment.enrol_roster(site, tmp_path / "roster")
    assert site.registry.subjects() == []


def test_a_name_stays_text_on_the_sheet(site):
    sheet = enrolment.write_sheet(site, [enrolment.enrol(site, "<script>")]).read_text()
    assert "<script>" not in sheet and sheet.count("<svg") == 3


@pytest.mark.parametrize(
    "text",
    [
        'subject,squad,object\n007,red,\n"Li, Na",,yes\n',
        "\ufeffCall-out\r\n\r\nObject;Name;Phone;SQUAD\r\n;007;1;red\r\n;;;\r\nx;Li, Na;2\r\n",
        "```\n|Full name|Squad|Object|\n|---|---|\n| 007 | red | |\n| Li, Na | | yes |\n```",
    ],
)
def test_rosters_as_people_save_them(tmp_path, text):
    (tmp_path / "roster.csv").write_bytes(text.encode())
    assert read_roster(tmp_path / "roster.csv") == [
        Listed("007", "red"),
        Listed("Li, Na", None, True),
    ]


def test_a_pasted_list_is_only_its_names(tmp_path):
    (tmp_path / "roster").write_text("```text\nNames:\n- Ann\n2. Bo\n```\n")
    assert read_roster(tmp_path / "roster") == [Listed("Ann"), Listed("Bo")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "nobody"),
        ("a,red", "line 1"),
        ("a\nb\x1b[2J", "line 2.*control code"),
        ("name,squad\na,red\nb,Red", "meant to be"),
        ("name,squad\na,red\na,blue", "line 3.*twice"),
    ],
)
def test_bad_rosters(tmp_path, text, cause):
    (tmp_path / "roster.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_roster(tmp_path / "roster.csv")


def test_the_commands_on_a_site(teamcue, tmp_path):
    folder = tmp_path / "site"
    teamcue("init", folder, "--public-url", "https://team.example.org/")
    card = json.loads(teamcue("enrol", folder, "a", "--json").stdout)
    assert card["osmand_url"] == f"https://team.example.org/osmand/{card['secret']}"
    assert "newly enrolled" in teamcue("hand-over", folder, "a", "b").stderr
    assert "--yes" in teamcue("erase", folder, "a", status=2, input="").stderr
    assert "Not heard from yet: a, b" in teamcue("status", folder).stdout
    assert "holds no device" in teamcue("revoke", folder, "a", status=2).stderr
    teamcue("revoke", folder, "b")
    with Site(folder) as site:
        assert site.registry.by_secret(card["secret"]) is None
