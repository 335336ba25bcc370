import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name):
    return subprocess.check_output([sys.executable, EXAMPLES / name], text=True).splitlines()


def test_the_hiker_who_turns_off_gets_a_second_team():
    lines = run("hikers.py")
    assert [sum(f"hiker{n}" in line for line in lines) for n in (1, 2, 3)] == [1, 1, 2]


def test_the_robot_sees_a_couple_and_a_passer_by():
    assert run("robot_loop.py")[-1] == "10.0 s left+right oncoming"


def test_the_custom_cue_is_what_tells_the_activities_apart():
    without, with_cue = (float(line.split()[-1]) for line in run("custom_cue.py"))
    assert without < 0.7 and with_cue > 0.95
