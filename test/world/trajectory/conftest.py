import pytest
from support.osm import plane

from sim_nodes import load_map


@pytest.fixture(scope="session")
def flat(tmp_path_factory):
    return load_map(plane(tmp_path_factory.mktemp("flat")))
