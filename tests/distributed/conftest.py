import dask
import pytest


@pytest.fixture(autouse=True)
def local_scheduler(request):
    """Tests that ask for no cluster run in this process, even while a cluster is up."""
    with dask.config.set({} if "client" in request.fixturenames else {"scheduler": "sync"}):
        yield
