import pytest

from host.formats import Reading, read_recording


@pytest.fixture
def save(tmp_path):
    """Write a file, byte for byte."""

    def write(content, name="walk.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(save):
    def read_text(content, name="walk.csv", labels=False, **options):
        return read_recording(save(content, name), Reading(**options), labels=labels)

    return read_text
