"""The expected values follow from POSIX.1-2024, Base Definitions, chapter 9."""

import pytest

from sim_nodes.core.posix_regex import PatternError, matching

NAMES = ("ego", "car_1", "car_12", "dog", "a\\b", "café")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("", NAMES),
        ("[[:digit:]]{2}", ["car_12"]),
        ("^(ego|[[:alpha:]]+_[^[:alpha:]])$", ["ego", "car_1"]),
        (r"[\d]", ["dog", "a\\b"]),  # In brackets, a backslash stands for itself.
        (r"a\\d?b", ["a\\b"]),
        ("^caf.$", ["café"]),
        ("^[[.d.]]", ["dog"]),
    ],
)
def test_a_pattern_is_read_as_posix_defines_it(pattern, found):
    assert matching(pattern, NAMES) == set(found)


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [("(", "Unmatched"), ("[[:number:]]", "class"), ("(?i)ego", "Invalid"), (r"car_\d", r"no \\d")],
)
def test_what_posix_does_not_define_is_refused(pattern, reason):
    with pytest.raises(PatternError, match=reason):
        matching(pattern, NAMES)


def test_a_pattern_that_makes_python_backtrack_for_years_is_answered():
    assert matching("^(a+)+$", (199 * "a" + "b",)) == set()


@pytest.mark.parametrize(
    "pattern",
    ["(((a{1,255}){1,255}){1,255}){1,255}", r"^(a*)(a*)(a*)(a*)(a*)\1\2\3\4\5b$", 100_000 * "("],
    ids=["memory", "time", "stack"],
)
def test_a_pattern_that_exhausts_the_c_library_is_refused(pattern):
    with pytest.raises(PatternError, match=r"more than 1 s|exhausted"):
        matching(pattern, (199 * "a" + "b",))
