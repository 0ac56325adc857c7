import pytest
import scipy.linalg  # noqa: F401 - it brings a BLAS of its own, to be limited too
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.clients import Tools

# Each worker has a core, so BLAS's own threads would only spin. Servers that the tests start keep theirs.
threadpool_limits(1, "blas")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path):
    """The one folder that the server may use."""
    (tmp_path / "data").mkdir()
    return (tmp_path / "data").resolve()


@pytest.fixture
def tools(folder):
    return Tools(folder)


@pytest.fixture
def anyio_backend():
    return "asyncio"
