import math
import random
import socket

from edge import slip
from edge.device import Device
from edge.reporter import Reporter, Reporting
from edge.seal import Seal, header
from edge.udp import Udp
from host import wire


def test_slip_survives_noise_and_any_cutting():
    rng = random.Random(0)
    datagrams = [
        bytes(rng.choices(b"\xc0\xdb\xdc\xdd\xde\x03a", k=rng.randint(1, 600))) for _ in range(50)
    ]
    line = b"noise" * 1000 + b"".join(map(slip.encode, datagrams))
    assert b"\x03" not in line
    for size in 1, 17, 10**6:
        decoder = slip.Deframer()
        heard = [one for at in range(0, len(line), size) for one in decoder.feed(line[at:][:size])]
        assert heard[1:] == datagrams


def test_a_robot_reports_itself_and_the_ball_over_a_real_socket():
    seals = {1: Seal(1, b"a" * 32), 2: Seal(2, b"b" * 32)}
    settings, boots, got = Reporting(75, 800, 350, 1000), {}, {}
    reporters = {name: Reporter(seals[n], 9, settings) for name, n in (("", 1), ("ball", 2))}
    with socket.socket(type=socket.SOCK_DGRAM) as host:
        host.bind(("127.0.0.1", 0))
        host.settimeout(10)
        device = Device(Udp(*host.getsockname()), reporters, 0.01)
        assert not device.feed(math.nan, 0)
        assert not device.feed(0, math.inf)
        assert device.feed(1.5, -2, heading=-90, accuracy=2.5, speed=1.3, course=90)
        assert device.feed(3, 4, heading=math.nan, name="ball")
        while len(got) < 2:
            device.poll()
            for _ in seals:
                datagram, sender = host.recvfrom(600)
                number = header(datagram)[1]
                boots[number], frames, *_, reply, _ = wire.receive(
                    datagram, header(datagram), seals[number], boots.get(number), 0
                )
                for frame in frames:
                    got[number] = frame[1:7]
                host.sendto(reply, sender)
    assert got == {1: [150, -200, 192, 25, 130, 45], 2: [300, 400, -1, -1, -1, -1]}
