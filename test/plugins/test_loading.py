import pytest

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.simulation.settings import load_settings

HORN = """
from sim_nodes.core.plugins import Plugin
from sim_nodes.core.settings import Section, setting

class Horn(Plugin):
    kind = "horn"
    name = "loud"

    class Settings(Section):
        horn_volume: float = setting(90.0, "How loud it is", "dB", 0, 120)
"""


@pytest.fixture
def horn(tmp_path):
    (tmp_path / "horn.py").write_text(HORN)
    return tmp_path / "horn.py"


def test_a_plugin_brings_its_settings(horn):
    assert load_settings(None, {"plugins": horn, "horn_volume": "100"}).values()["horn_volume"] == 100.0
    with pytest.raises(InvalidSettingError, match="horn_volume: got 130; expected 0 to 120 dB"):
        load_settings(None, {"plugins": horn, "horn_volume": 130})


def test_another_run_in_the_same_process_does_not_see_it(horn):
    load_settings(None, {"plugins": horn})
    with pytest.raises(InvalidSettingError, match="'horn_volume' is no setting"):
        load_settings(None, {"horn_volume": 100})


def test_an_edited_file_is_loaded_again(horn):
    load_settings(None, {"plugins": horn})
    horn.write_text(HORN.replace("90.0", "80.0"))
    assert load_settings(None, {"plugins": horn}).values()["horn_volume"] == 80.0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import math\nmath.sqrt(-1)\n", r"horn.py \(line 2\): ValueError"),
        ("class Horn(:\n", "SyntaxError.*line 1"),
        ("class Horn:\n    name = 'loud'\n", "has no class with a `name` that extends"),
        (HORN.replace("horn_volume", "seed"), "declares 'seed', which is already a setting; call it loud_seed"),
    ],
)
def test_a_broken_plugin_is_refused_with_its_cause(horn, text, message):
    horn.write_text(text)
    with pytest.raises(InvalidSettingError, match=message):
        load_settings(None, {"plugins": horn})
