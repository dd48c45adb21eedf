import pytest
from support import asam, encounters, scenarios


@pytest.fixture(scope="session")
def roads(tmp_path_factory):
    return asam.write_map(tmp_path_factory.mktemp("roads"))


@pytest.fixture
def play(tmp_path, roads):
    """Begin an ASAM scenario whose entity "a" is the ego, and is the actor of the events."""

    def begin(entities, *events, map=roads, **settings):
        acts = [scenarios.act(*events, actors="a")] if events else []
        return scenarios.play(tmp_path, entities, *acts, map=map, settings=encounters.QUICK | settings)

    return begin
