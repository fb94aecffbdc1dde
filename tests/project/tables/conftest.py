import pytest

from fewlabel.project.tables import ReadOptions, read_table


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, and return its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Read text or bytes as a file."""
    return lambda content, **options: read_table(saved(content), ReadOptions(**options))
