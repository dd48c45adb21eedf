import pytest
from support.judged import two_way_road
from support.osm import plane


@pytest.fixture(scope="session")
def road(tmp_path_factory):
    return two_way_road().write(tmp_path_factory.mktemp("road"))


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    return plane(tmp_path_factory.mktemp("field"))
