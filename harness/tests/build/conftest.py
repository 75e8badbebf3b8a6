import pytest

from iobench.host.locations import zig_package_dir


@pytest.fixture(scope="session")
def scratch_cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache") / "the user's caché"


@pytest.fixture
def scratch_cache(scratch_cache_dir, monkeypatch):
    """For builds of throwaway sources, which would only litter the user's cache."""
    monkeypatch.setenv("IOBENCH_CACHE_DIR", str(scratch_cache_dir))
    return scratch_cache_dir


@pytest.fixture
def adapter_source():
    return (zig_package_dir() / "runtimes/adapters/threaded.zig").read_text()
