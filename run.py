"""Set up .venv from the lock file, then run teamcue or its tests. Needs only Python 3.11+.

python run.py demo      or any other teamcue command
python run.py test      further words go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = ROOT / "requirements.lock"


def install(extra: str) -> None:
    """Install once for each state of the lock and the project file."""
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{extra}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv; this happens once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "-c", LOCK.name, "-e", f".[{extra}]"], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The install failed; pip's message is above.")
    stamp.write_text(wanted)


def main(words: list[str]) -> int:
    if words[:1] == ["test"]:
        install("test")
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "2", *words[1:]], cwd=ROOT)
    install("all")
    command = [str(PYTHON), "-P", "-m", "host", *words]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that signals reach teamcue itself
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
