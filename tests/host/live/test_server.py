"""One real host with every input and output on, beside real peers on loopback."""

import json
import os
import queue
import resource
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
import tty
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import httpx
import paho.mqtt.client as mqtt
import pytest

from edge import slip
from edge.reporter import RECALLED, Reporter, Reporting
from edge.seal import Seal
from host.errors import InputError
from host.live import actions, clock, enrolment
from host.live.addresses import free_port
from host.live.export import positions
from host.live.protocols import cot
from host.live.server import serving
from host.live.site import Site
from tests.support.faults import messages
from tests.support.hosting import eventually, served


@contextmanager
def program(name, *arguments, port, **options):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if path is None:
        pytest.skip(f"needs {name}")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([path, *map(str, arguments)], **options) as process:
        try:
            eventually(listens)
            yield
        finally:
            process.kill()


@contextmanager
def webhook_receiver():
    """It fails as many requests as `failures` says, and keeps the others."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.failures, fails = max(server.failures - 1, 0), server.failures
            if not fails:
                server.taken.append((self.path, body))
            self.send_response(503 if fails else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.failures, server.taken = 0, []
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    line, far_end = os.openpty()
    tty.setraw(far_end)
    with socket.socket(type=socket.SOCK_DGRAM) as tak, webhook_receiver() as hook:
        tak.bind(("127.0.0.1", 0))
        tak.settimeout(30)
        site = Site.create(
            tmp_path_factory.mktemp("live"),
            port=0,
            lateness=0.2,
            serial=os.ttyname(far_end),
            cot_port=free_port(),
            webhook=f"http://127.0.0.1:{hook.server_port}/hook?key=1",
            cot_out=f"udp://127.0.0.1:{tak.getsockname()[1]}",
        )
        said, bearer = [], {"authorization": f"Bearer {site.viewer_token}"}
        with (
            serving(site.folder, said.append) as host,
            httpx.Client(base_url=site.url, trust_env=False) as phone,
            httpx.Client(base_url=site.url, headers=bearer, trust_env=False) as viewer,
        ):
            yield SimpleNamespace(**locals())


def count(site, name):
    return positions(site).subject.text().tolist().count(name)


def fix(t, lat=12.5):
    return {"_type": "location", "lat": lat, "lon": 45.25, "tst": t}


def test_each_form_is_stored_before_it_is_answered_and_only_as_the_secrets_owner(live):
    enrolment.enrol(live.site, "a")  # whom the messages claim to be
    card = enrolment.enrol(live.site, "forms")
    for place in range(4):
        protocol, body = messages(clock.now() + 20_000 * place - 70_000)[place]
        answer = live.phone.post(card[f"{protocol}_url"], content=body)
        assert (answer.status_code, answer.text) == (200, "[]" * (protocol == "owntracks"))
        assert count(live.site, "forms") == place + 1
    live.phone.get(card["osmand_url"] + "/?lat=12.5&lon=45.25")
    live.phone.post("/owntracks", json=fix(time.time() - 99), auth=("a", card["secret"]))
    assert (count(live.site, "forms"), count(live.site, "a")) == (6, 0)


def test_nothing_jams_a_phones_queue(live):
    url = enrolment.enrol(live.site, "jam")["owntracks_url"]
    before = live.viewer.get("/api/health").json()["counters"]
    bodies = [json.dumps(one) for one in ({"_type": "status"}, fix(1, 95), fix(time.time()))]
    for body in ["", "[" * 9999, "x" * 2_000_000, *bodies]:
        answer = live.phone.post(url, content=body)
        assert (answer.status_code, answer.text) == (200, "[]")
    after = live.viewer.get("/api/health").json()["counters"]
    changes = {name: after[name] - before[name] for name in after if after[name] != before[name]}
    assert changes == {"stored": 1, "no_position": 2, "bad_position": 1, "malformed": 2}


def test_secrets_and_the_token_open_only_their_own_doors(live):
    card, token = enrolment.enrol(live.site, "doors"), live.site.viewer_token
    for path in ("state", "site", "history", "events", "stream", "devices", "health", "plan/start"):
        for headers in ({}, {"authorization": f"Bearer {card['secret']}"}):
            assert live.phone.get(f"/api/{path}", headers=headers).status_code == 401
    for path in (f"/osmand/{token}", "/osmand", card["osmand_url"] + "0"):
        assert live.phone.get(path).status_code == 401
    assert live.phone.get(card["osmand_url"]).status_code == 200
    live.site.registry.revoke(card["device"])
    assert live.phone.get(card["osmand_url"]).status_code == 401
    assert live.phone.get("/health").json() == {"ok": True}
    assert not [line for line in live.said if token in line or card["secret"] in line]


def test_the_link_sets_a_cookie_that_no_other_page_can_use(live):
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        assert browser.get(live.site.page_url).url == live.site.url + "/"
        assert browser.get(live.site.url + "/api/state").status_code == 200
        foreign = {"sec-fetch-site": "same-site"}
        assert browser.get(live.site.url + "/api/state", headers=foreign).status_code == 401


def test_two_phones_become_a_team_in_the_api_the_stream_and_tak(live):
    urls = [enrolment.enrol(live.site, name)["owntracks_url"] for name in ("Ann", "<Bo>")]
    assert {"Ann", "<Bo>"} <= set(live.viewer.get("/api/devices").json()["unheard"])
    now = int(time.time())
    for t in range(-100, 40):
        for side, url in enumerate(urls):
            place = {"lon": 45.3 + side * 2e-5}
            live.phone.post(url, json=fix(now + t, 12.5 + t * 1.2e-5) | place)
    with live.viewer.stream("GET", "/api/stream", timeout=30) as stream:
        lines = (line[6:] for line in stream.iter_lines() if line.startswith("data: "))
        event = next(one for one in map(json.loads, lines) if "Ann" in one["members"])
    assert (event["kind"], sorted(event["members"])) == ("team", ["<Bo>", "Ann"])
    state = live.viewer.get("/api/state").json()
    assert ["Ann", "<Bo>"] in [team["members"] for team in state["teams"]]
    history = live.viewer.get("/api/history", params={"start": now - 90, "step": 30}).json()
    assert history["name"].count("Ann") >= 3
    assert live.viewer.get("/api/history?start=nan").status_code == 400
    assert "Ann" not in live.viewer.get("/api/devices").json()["unheard"]
    markers = (ElementTree.fromstring(live.tak.recv(9999)) for _ in range(500))
    marker = next(one for one in markers if one.findtext("detail/remarks") == "Ann, <Bo>")
    assert float(marker.find("point").get("lon")) == pytest.approx(45.3, abs=1e-3)


def test_tak_is_heard_only_under_an_enrolled_uid(live):
    enrolment.enrol(live.site, "tak", tak_uid="a")
    address = "127.0.0.1", live.site.settings.cot_port
    events = [messages(clock.now() - 5000 * n)[3][1] for n in range(4)]
    with socket.create_connection(address) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        tcp.sendall(events[0].replace(b'"a"', b'"b"') + b"<junk</event>" + events[1] + events[2])
        udp.sendto(events[3], address)
        eventually(lambda: count(live.site, "tak") >= 3)
    assert count(live.site, "tak") == 3


def test_a_board_on_a_noisy_serial_line(live):
    live.site.registry.enrol("radio")
    board = live.site.registry.issue_board("radio", 0.1)
    reporter = Reporter(Seal(board.number, board.key), 1, Reporting(750, 8000, 3500, 100))
    for step in range(40):
        reporter.feed(step, 0, tick=100 * step)
    decoder = slip.Deframer()
    os.set_blocking(live.line, False)

    def exchange():
        if datagram := reporter.outgoing():
            os.write(live.line, b"noise\xdb" + slip.encode(datagram))
        try:
            for reply in decoder.feed(os.read(live.line, 9999)):
                reporter.incoming(reply)
        except BlockingIOError:
            pass
        return reporter.outbox.count == 0

    eventually(exchange)
    assert count(live.site, "radio") == 40

    def hears_its_recall():
        reporter.feed(0, 0, tick=next(later))
        exchange()
        return reporter.reply[5] & RECALLED

    later = iter(range(5000, 10**6, 100))
    actions.enter(live.site, "recall", "radio", {"on": True}, {})
    eventually(hears_its_recall)


def tak_hears(live, kind):
    live.tak.settimeout(30)
    events = (cot.parse(live.tak.recv(9999)) for _ in range(5000))
    return next(event for event in events if event.type == kind)


def test_an_sos_is_stored_before_its_answer_and_reaches_every_output(live):
    url, live.hook.failures = enrolment.enrol(live.site, "hurt")["osmand_url"], 1
    assert live.phone.post(url, data={"lat": 12.5, "lon": 45.25, "alarm": "sos"}).status_code == 200
    assert live.site.record.last_entry("sos").subject == live.site.registry.subject("hurt").number
    path, alert = eventually(
        lambda: next((one for one in live.hook.taken if one[1].get("key") == "sos:hurt"), None)
    )
    assert (path, alert["kind"], live.hook.failures) == ("/hook?key=1", "deviation", 0)
    assert any(line.endswith(alert["text"]) for line in live.said)
    assert any("webhook has stopped" in line for line in live.said)
    assert tak_hears(live, "b-a-o-tbl").report[:2] == (12.5, 45.25)


def test_tak_gets_an_answer_to_its_ping_and_can_raise_and_cancel_an_emergency(live):
    enrolment.enrol(live.site, "kite", tak_uid="kite-1")
    emergency = cot.event(
        "555-9-1-1", "b-a-o-tbl", time.time(), 9, 12.5, 45.2, link={"uid": "kite-1"}
    )
    with socket.create_connection(("127.0.0.1", live.site.settings.cot_port), 30) as tcp:
        cancel = cot.event("555-9-1-1", "b-a-o-can", time.time(), 9)
        tcp.sendall(emergency + cancel + cot.event("kite-1-ping", cot.PING, time.time(), 9))
        assert cot.parse(tcp.recv(9999))[:2] == ("takPong", "t-x-c-t-r")
    entries = [live.site.record.last_entry(kind) for kind in ("sos", "sos_withdrawn")]
    assert {entry.subject for entry in entries} == {live.site.registry.subject("kite").number}


def test_opening_a_code_in_a_browser_is_not_being_heard(live):
    card = enrolment.enrol(live.site, "camera")
    for key in ("owntracks_url", "osmand_url", "traccar_qr"):
        assert "tracking app" in live.phone.get(card[key]).text
    assert card["device"] not in live.host.committer.intake.senders


def test_an_edit_of_the_plan_is_taken_and_owntracks_is_told_only_its_party(live):
    urls = [enrolment.enrol(live.site, name)["owntracks_url"] for name in ("me", "mate", "rival")]
    live.site.plan_path.write_text("[[party]\n")
    eventually(lambda: "bad_plan" in live.viewer.get("/api/events?limit=9999").text)
    live.site.plan_path.write_text('[[party]]\nname = "us"\nmembers = ["me", "mate"]\n')
    for url in urls:
        live.phone.post(url, json=fix(time.time(), 12.6))
    card, place = eventually(lambda: live.phone.post(urls[0], json=fix(time.time())).json())
    assert (card["name"], place["lat"], place["tid"]) == ("mate", 12.6, card["tid"])
    assert live.phone.post(urls[2], json=fix(time.time())).json() == []


def test_health_is_false_while_a_chore_is_down(live, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(live.host.source, "news", lambda *_: open("/"))  # noqa: PTH123, SIM115
        eventually(lambda: "Telling events" in live.viewer.get("/api/health").text)
        assert live.phone.get("/health").status_code == 503
    eventually(lambda: live.phone.get("/health").status_code == 200)


def test_pipelined_and_chunked_messages_are_answered_in_order(live):
    secret, now = enrolment.enrol(live.site, "piped")["secret"], int(time.time())
    body = json.dumps(fix(now - 1))
    requests = [
        f"GET /osmand/{secret}?lat=12.5&lon=45.25&timestamp={now} HTTP/1.1\r\n\r\n",
        f"GET /owntracks/{secret} HTTP/1.1\r\n\r\n",
        f"POST /owntracks/{secret} HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: close",
        f"\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n",
    ]
    with socket.create_connection(("127.0.0.1", live.site.settings.port), 10) as link:
        link.sendall("".join(requests).encode())
        answers = link.makefile("rb").read().split(b"HTTP/1.1 200 OK")[1:]
    assert [answer.partition(b"\r\n\r\n")[2][:4] for answer in answers] == [b"", b"This", b"[]"]
    assert count(live.site, "piped") == 2


def test_a_head_without_end_is_cut_off(live):
    address = "127.0.0.1", live.site.settings.port
    with socket.create_connection(address, 10) as link, pytest.raises(ConnectionError):
        for _ in range(1000):
            link.sendall(b"GET /" + b"a" * 60_000 if _ == 0 else b"a" * 60_000)


def test_a_connection_that_stalls_in_its_head_or_its_body_is_closed(live, monkeypatch):
    monkeypatch.setattr("host.page.connection.PATIENCE", 0.1)
    secret = enrolment.enrol(live.site, "stalled")["secret"]
    for start in ("GET /hea", f"POST /osmand/{secret} HTTP/1.1\r\nContent-Length: 9\r\n\r\nlat"):
        with socket.create_connection(("127.0.0.1", live.site.settings.port), 10) as link:
            link.sendall(start.encode())
            assert link.recv(1) == b""


def test_positions_are_stored_while_a_dead_labeller_is_replaced(live):
    url = enrolment.enrol(live.site, "steady")["owntracks_url"]
    live.host.labeller.process.kill()
    eventually(lambda: live.phone.get("/health").status_code == 503)
    assert live.phone.post(url, json=fix(time.time())).status_code == 200
    eventually(lambda: "steady" in live.viewer.get("/api/history").json()["name"])
    assert live.phone.get("/health").status_code == 200


def test_a_second_host_is_refused_on_any_port_and_a_stranger_on_the_port_is_no_host(live, tmp_path):
    settings = live.site.folder / "site.toml"
    text, port = settings.read_text(), live.site.settings.port
    settings.write_text(text.replace(f"\nport = {port}", f"\nport = {free_port()}"))
    with pytest.raises(InputError, match="served already"), serving(live.site.folder):
        pass
    settings.write_text(text)
    assert live.site.is_served() and not Site.create(tmp_path / "other", port=port).is_served()


def test_the_documented_reverse_proxy(live, tmp_path):
    manual = (Path(__file__).parents[3] / "docs/host.md").read_text()
    recipe, port = manual.split("```caddyfile\n")[1].split("```")[0], free_port()
    recipe = recipe.replace("team.example.org {", f"127.0.0.1:{port} {{\nbind 127.0.0.1")
    local = "{\nadmin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\n}\n"
    (tmp_path / "Caddyfile").write_text(local + recipe.replace(":5055", live.site.url[16:]))
    home = {"HOME": str(tmp_path)}
    with program("caddy", "run", port=port, cwd=tmp_path, env=home):
        eventually(lambda: list(tmp_path.rglob("127.0.0.1.crt")))
        trust = ssl.create_default_context(cafile=next(tmp_path.rglob("root.crt")))
        base, secret = f"https://127.0.0.1:{port}", enrolment.enrol(live.site, "far")["secret"]
        with httpx.Client(base_url=base, verify=trust, trust_env=False) as far:
            time.sleep(0.2)
            assert far.post(f"/owntracks/{secret}", json=fix(time.time())).text == "[]"
            assert far.get("/api/state").status_code == 401
            assert "Secure" in far.get(f"/?token={live.site.viewer_token}").headers["set-cookie"]
            assert far.get("/api/state").status_code == 200
    assert count(live.site, "far") == 1


def test_tls_and_a_real_broker_that_keeps_fixes_while_the_host_is_down(tmp_path):
    port, heard = free_port(), queue.Queue()
    tls = {"tls_certificate": "certificate.pem", "tls_key": "key.pem"}
    site = Site.create(
        tmp_path / "site", port=0, lateness=0, mqtt=f"mqtt://127.0.0.1:{port}", **tls
    )
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out certificate.pem"
    names = "-subj /CN=host -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{make} {names}".split(), cwd=site.folder, check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=site.folder / "certificate.pem")
    card = enrolment.enrol(site, "ann")
    site.plan_path.write_text('[[task]]\nname = "go"\nlasts = 999\n')
    with program("mosquitto", "-p", port, port=port):
        phone = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        phone.on_message = lambda _, __, message: heard.put(json.loads(message.payload))
        phone.connect("127.0.0.1", port)
        phone.subscribe("teamcue/events")
        phone.loop_start()

        def publish(topic, ago):
            message = json.dumps(fix(int(time.time()) - ago))
            phone.publish(topic, message, qos=1, retain=True).wait_for_publish(10)

        for ago, topic in enumerate(["ann/phone", "ann/phone/event", "stranger/phone"]):
            publish(f"owntracks/{topic}", ago)
        with served(site), httpx.Client(verify=trust, trust_env=False) as client:
            assert client.post(card["owntracks_url"], json=fix(time.time() - 50)).text == "[]"
            eventually(lambda: count(site, "ann") == 2)
            client.post(f"{site.url}/api/plan/start", headers=bearer(site))
            assert heard.get(timeout=30)["kind"] == "plan_started"
        for ago in range(100, 130):
            publish("owntracks/ann/phone", ago)
        with served(site, wait=False):
            eventually(lambda: count(site, "ann") == 32)
        phone.loop_stop()


def bearer(site):
    return {"authorization": f"Bearer {site.viewer_token}"}


def test_a_host_serves_through_idle_strangers_and_a_full_disk_and_ends_quietly(tmp_path):
    site = Site.create(tmp_path / "site", port=0, cot_port=free_port())
    url, now = enrolment.enrol(site, "a")["owntracks_url"], time.time()
    unlimited = resource.RLIM_INFINITY
    few_files = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))"
    with (
        served(site, prelude=few_files, stderr=subprocess.PIPE) as host,
        httpx.Client(trust_env=False, timeout=10) as phone,
        ExitStack() as strangers,
    ):
        for port in [site.settings.port, site.settings.cot_port] * 300:
            strangers.enter_context(socket.create_connection(("127.0.0.1", port), 20))
        assert phone.post(url, json=fix(now)).status_code == 200
        resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (1, unlimited))
        assert phone.post(url, json=fix(now - 1)).status_code == 503
        assert phone.get(site.url + "/health").status_code == 503
        resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert phone.post(url, json=fix(now - 1)).status_code == 200
        eventually(lambda: phone.get(site.url + "/health").status_code == 200)
        host.send_signal(signal.SIGINT)
        assert host.wait(20) == 0
        said = host.stderr.read()
    assert "Cannot write" in said and "Traceback" not in said and "open files" not in said
    assert count(site, "a") == 2


def test_one_command_makes_a_site_and_serves_it_and_warns_of_its_map_once(tmp_path):
    points = [{"type": "Point", "coordinates": [45.25, lat]} for lat in (12.5, 12.6)]
    features = [{"type": "Feature", "id": "clue", "geometry": point} for point in points]
    places = tmp_path / "map.geojson"
    places.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    start = [sys.executable, "-m", "host", "start", tmp_path / "site", f"--port={free_port()}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*start, "--landmarks", places], **pipes) as host:
        try:
            assert "ready" in host.stdout.readline()
            site = Site(tmp_path / "site")
            with httpx.Client(base_url=site.url, headers=bearer(site), trust_env=False) as page:
                assert all(page.get("/api/site").json()["landmarks"] for _ in range(3))
        finally:
            host.terminate()
        said = host.stderr.read()
    assert said.count("share a name") == 1, said
