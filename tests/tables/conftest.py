import pytest

from knear.tables.io.base import Dialect
from knear.tables.io.store import open_store
from knear.tables.io.table import Table


@pytest.fixture
def read(tmp_path):
    """A table from a file's text or bytes."""
    with open_store() as store:

        def table(content, **dialect):
            path = tmp_path / "t"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return Table(store, path, Dialect(**dialect))

        yield table
