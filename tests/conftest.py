import pytest
from hypothesis import settings

from pca_core.runtime.blas import single_threaded_blas
from tests.clients import Tools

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
def quiet_blas():
    """For thousands of small products, which threads only slow down."""
    with single_threaded_blas():
        yield


@pytest.fixture
def anyio_backend():
    return "asyncio"
