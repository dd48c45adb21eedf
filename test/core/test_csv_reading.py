import numpy as np
import pytest

from sim_nodes.core import csv_reading
from sim_nodes.core.csv_columns import TIME, Column
from sim_nodes.core.csv_reading import read_chunks, read_table
from sim_nodes.core.errors import UnreadableFileError

COLUMNS = [TIME, Column("speed", ("v",), {"m/s": 1, "km/h": 1 / 3.6}), Column("gear", required=False)]
PLAIN = "time,speed\n0,1.5\n0.25,-2\n"


def read(folder, content, columns=COLUMNS):
    (path := folder / "log.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, columns)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.strip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("-", "\u2212"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        ("Fahrt über den Hügel\n\n" + PLAIN).encode("cp1252"),
        "sep=;\nTime;SPEED \n0;1,5\n\n;\n0,25;-2\n;;\n",
        '"time","speed"\n"0","1,5"\n"0,25","-2"\n',
        '"time","speed"\n"0","1.5"\n"0.25","-2"\n',
        "# t   v\n0   +15e-1 \n# a comment\n  .25 -2.\n",
        'note,v,time\n"a, ""b""",1.5,0\nc,-2,0.25\n',
        '"time" ; "speed"\n"0" ; "1,5" ; \n"0,25" ; "-2"\n',
        "time;speed;air, °C\n0;1,5;20\n0,25;-2;20\n",
        "time speed\n# ms unused\n0 1.5\n0.25 -2\n",
        "time,speed,note\n0,1.5,\n0.25,-2,\n",
        "#timestamp [ns],speed (km/h)\n0,5.4\n250000000,-7.2\n",
        "time,speed\nms,km/h\n0,5.4\ntime,speed\n250,-7.2\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    table = read(tmp_path, content)
    assert table.nanoseconds.tolist() == [0, 250_000_000]
    assert table["speed"] == pytest.approx([1.5, -2], rel=1e-15)
    assert "gear" not in table


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "log.csv: the file is empty"),
        ("time,speed\n\n", "log.csv: there are no rows"),
        ("A title\ntime,sped\n0,1\n", "log.csv:2: the header lacks speed; found 'time,sped'"),
        ("time,speed,Speed\n0,1,2\n", ":1: two columns"),
        ("time,speed [mph]\n0,1\n", ":1: speed is in 'mph'; expected one of m/s, km/h"),
        (PLAIN + "\n1,fast\n", ":5: speed is 'fast'; expected a number"),
        (PLAIN + "1,\n", ":4: speed is empty"),
        (PLAIN + "1,1e\n", ":4: speed is '1e'"),
        (PLAIN + "1,.\n", ":4: speed is '.'"),
        (PLAIN + "1,NaN\n", ":4: speed is 'NaN'; expected a finite"),
        (PLAIN + "1,1e999\n", ":4: speed is '1e999'; expected a finite"),
        (PLAIN + "1\n", ":4: found 1 cells, where the header has 2"),
        (PLAIN + "1,2,5\n", ":4: found 3 cells.*decimal commas"),
        (PLAIN + '1,"1,500"\n', ":4: speed is '1,500', but the decimal mark so far was '.'"),
        (PLAIN + '1,"1,500.5"\n', ":4: .* without thousands separators"),
        (PLAIN + "1403636579758555392,1\n", r":4: time is 1.40364e\+18 s; .*'time \[ns\]'"),
        (b"PK\3\4", "save the table as CSV"),
        (bytes(range(256)), "not text"),
        (PLAIN.encode("utf-16-be"), "UTF-16 without a byte-order mark"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(UnreadableFileError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("rows", [1, 20_000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_degree_sign_is_read_in_every_usual_encoding(tmp_path, encoding, rows):
    content = ("time,angle [°]\r\n" + "0.5,90\r\n" * rows).encode(encoding)
    table = read(tmp_path, content, [TIME, Column("angle", units={"rad": 1, "°": np.pi / 180})])
    assert table["angle"].tolist() == [np.pi / 2] * rows


def test_another_encoding_is_refused_with_advice(tmp_path):
    with pytest.raises(UnreadableFileError, match="save the table as UTF-8"):
        read(tmp_path, ("走行、一回目\n" + PLAIN).encode("shift_jis"))


@pytest.mark.parametrize("style", ["{!r}", "{:.18e}", "{:.6f}", "{:.25g}", "{:.15g}"])
def test_numbers_are_those_that_python_reads(tmp_path, style):
    random = np.random.default_rng(0)
    numbers = random.normal(size=20_000) * 10.0 ** random.integers(-110, 110, 20_000)
    texts = [*map(style.format, numbers.tolist()), "9007199254740993", "1e23", "5e-324", "0.000", "-0"]
    table = read(tmp_path, "x\n" + "\n".join([*texts, ""]), [Column("x")])
    assert table["x"].tobytes() == np.array([float(text) for text in texts]).tobytes()


def test_stamps_since_1970_keep_their_nanoseconds(tmp_path):
    stamps = (1_700_000_000 * 10**9 + np.random.default_rng(0).integers(0, 10**15, 1000)).tolist()
    for header, texts in (("time", [f"{s // 10**9}.{s % 10**9:09}" for s in stamps]), ("t [ns]", map(str, stamps))):
        assert read(tmp_path, ",x\n".join([header, *texts, ""]), [TIME]).nanoseconds.tolist() == stamps


def test_a_column_may_allow_holes(tmp_path):
    table = read(tmp_path, "time,x\n0,\n1,nan\n2,3\n", [TIME, Column("x", finite=False)])
    np.testing.assert_equal(table["x"], [np.nan, np.nan, 3])


def test_chunks_join_up_and_know_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_reading, "_BLOCK", 50)
    table = read(tmp_path, "time,speed\r\n" + "".join(f"{n},{n}.5\r\n\r\n" for n in range(100)))
    assert len(list(read_chunks(tmp_path / "log.csv", COLUMNS))) > 10
    assert table["speed"].tolist() == [n + 0.5 for n in range(100)]
    assert table.lines.tolist() == list(range(2, 202, 2))


@pytest.mark.parametrize(
    "top",
    [
        "# time,speed\n# ms,km/h\n",
        "time,speed\n\n# Recorded on Monday, in s and m\n#[ms], [km/h]\n",
        "% units: ms,km/h\n% time,speed\n",
        "time,speed\n# ms km/h\n",
        "time,speed\n# time [ms], speed [km/h]\n",
        "time [ms],speed\n# -,km/h\n",
    ],
)
def test_units_in_a_comment_count(tmp_path, top):
    table = read(tmp_path, top + "250,36\n")
    assert (table.nanoseconds[0], table["speed"][0]) == (250_000_000, pytest.approx(10))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,speed\n# ms,knots\n0,1\n", ":2: speed is in 'knots'"),
        ("time,speed,note\n# ms,km/h\n0,1,a\n", ":2: found 2 units, where the header has 3"),
        ("time [s],speed\n# ms,m/s\n0,1\n", ":2: time is in 'ms', but it has another unit"),
        (PLAIN + "# ms,m/s\n500,1\n", ":4: time is in 'ms', but it has another unit"),
        (PLAIN + "time [ms],speed\n500,1\n", r":4: time is 'time \[ms\]'"),
        ('time,speed,note\n0,1,"a\n1,2,b\n2,x,c"\n', ":4: speed is 'x'"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(UnreadableFileError, match=message):
        read(tmp_path, content)


def test_a_log_that_is_cut_anywhere_in_its_last_line_gives_no_wrong_value(tmp_path):
    rows = [(n / 8, n + 1 / 3) for n in range(60)]
    text = "time,speed\n" + "\n".join(f"{time},{speed:.6f}" for time, speed in rows)
    whole = read(tmp_path, text)["speed"].tolist()
    assert len(whole) == 60
    for end in range(text.rindex("\n") + 2, len(text)):
        for padding in ("", "\0" * 9):  # A power cut leaves zeros.
            with pytest.warns(UserWarning, match=":61: the last line is cut short"):
                assert read(tmp_path, text[:end] + padding)["speed"].tolist() == whole[:-1]


@pytest.mark.parametrize("shift", range(3))
def test_the_encoding_is_found_wherever_the_sample_ends(tmp_path, shift):
    text = "t [µs],speed,note\n1,2," + "x" * shift + "\n" + ("1,2," + "路" * 1000 + "\n") * 30
    assert read(tmp_path, text).nanoseconds.tolist() == [1000] * 31
