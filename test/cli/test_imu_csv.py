"""Other programs' IMU logs give the very file that our own format gives."""

import math

import numpy as np
import pytest

from sim_nodes.cli.main import main
from sim_nodes.core.tables import new_table
from sim_nodes.recording.imu_csv import COLUMNS, read_csv, write_csv
from sim_nodes.sensors.imu.errors import ImuOutput

EPOCH = 1_700_000_000 * 10**9
READINGS = np.round([0, 0.5, 9.8, 0, 0.1, 1] + 0.05 * np.random.default_rng(0).standard_normal((120, 6)), 9)
AXES = "xyz"


def joined(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def samples(start):
    return [(start + n * 10**6, row[:3], row[3:]) for n, row in enumerate(READINGS.tolist())]


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09d}"


def ours(start=0, header="time,ax,ay,az,gx,gy,gz", force=1, spin=1):
    rows = ([seconds(t), *np.multiply(a, force), *np.multiply(g, spin)] for t, a, g in samples(start))
    return joined([[header], *rows])


def kalibr(start):
    header = "timestamp,omega_x,omega_y,omega_z,alpha_x,alpha_y,alpha_z"
    return joined([[header], *([t, *g, *a] for t, a, g in samples(start))])


def rostopic(start):
    """The first column is the time of receipt, and each covariance is flattened."""
    fields = ["header.seq", "header.stamp", "header.frame_id"]
    for name, axes in (("orientation", "xyzw"), ("angular_velocity", AXES), ("linear_acceleration", AXES)):
        fields += [f"{name}.{axis}" for axis in axes] + [f"{name}_covariance{n}" for n in range(9)]
    zeros = [0.0] * 9
    rows = ([t + 345_678, 7, t, "imu", 0, 0, 0, 1, *zeros, *g, *zeros, *a, *zeros] for t, a, g in samples(start))
    return joined([["%time", *(f"field.{field}" for field in fields)], *rows])


def plotjuggler(start, stamp=("header/stamp",), topics=("/imu/data",)):
    """Series are sorted by name, and a row has only those of one message."""
    rows = []
    for t, a, g in samples(start):
        times = [seconds(t)] if len(stamp) == 1 else [f"{part:.9f}" for part in divmod(t, 10**9)]
        fields = dict(zip(stamp, times, strict=False))
        fields |= {f"linear_acceleration/{axis}": f"{value:.9f}" for axis, value in zip(AXES, a, strict=True)}
        fields |= {f"angular_velocity/{axis}": f"{value:.9f}" for axis, value in zip(AXES, g, strict=True)}
        rows.append({"__time": seconds(t)[:-3], "/gnss/header/stamp": 5, "/odom/twist/twist/linear/x": 3})
        for n, topic in enumerate(topics):
            received = seconds(t + (2000 if stamp else 0))[:-3]
            rows.append({"__time": received} | {f"{topic}/{name}": 0 if n else v for name, v in fields.items()})
    names = ["__time", *sorted({name for row in rows for name in row} - {"__time"})]
    return joined([names, *([row.get(name, "") for name in names] for row in rows)])


@pytest.fixture
def filtered(tmp_path, capsys):
    def run(text, *flags, status=0):
        (tmp_path / "in.csv").write_text(text)
        output = tmp_path / "out.csv"
        output.unlink(missing_ok=True)
        assert main(["imu", "filter", str(tmp_path / "in.csv"), str(output), "--rate=100", *flags]) == status
        assert output.exists() == (status == 0)
        return output.read_text() if output.exists() else "", capsys.readouterr().err

    return run


def numbers(result):
    return np.loadtxt(result[0].splitlines(), delimiter=",", skiprows=1)


@pytest.mark.parametrize("start", [0, EPOCH], ids=["simulated time", "since 1970"])
@pytest.mark.parametrize(
    "write",
    [
        kalibr,
        rostopic,
        plotjuggler,
        lambda start: plotjuggler(start, stamp=()),
        lambda start: plotjuggler(start, stamp=("header/stamp/sec", "header/stamp/nanosec")),
    ],
)
def test_the_exports_of_other_tools_are_read(filtered, write, start):
    assert filtered(write(start)) == filtered(ours(start))


def test_our_own_file_has_pythons_digits_and_reads_back_to_the_bit(tmp_path):
    random = np.random.default_rng(0)
    readings = random.normal(size=(20_000, 6)) * 10.0 ** random.integers(-8, 18, (20_000, 6))
    readings[0] = 0.0, -0.0, 1.0, 1e-4, 5e-324, 0.1
    written = new_table(ImuOutput, len(readings))
    written["time"] = random.integers(-2 * EPOCH, 2 * EPOCH, len(written)) // 10 ** random.integers(0, 18, len(written))
    written["time"][:3] = 0, -250_000_000, EPOCH
    written["acceleration"], written["angular_velocity"] = np.hsplit(readings, 2)
    write_csv(tmp_path / "a.csv", [written[:0], written])
    rows = [line.split(",") for line in (tmp_path / "a.csv").read_text().splitlines()[1:]]
    assert [row[0] for row in rows[:3]] == ["0.0", "-0.25", "1700000000.0"]
    assert [row[1:] for row in rows] == [list(map(repr, row)) for row in readings.tolist()]
    times, values = map(np.concatenate, zip(*read_csv(tmp_path / "a.csv", COLUMNS, "", pytest.fail), strict=True))
    assert (times.tobytes(), values.tobytes()) == (written["time"].tobytes(), readings.tobytes())


def test_one_of_several_imus_must_be_chosen(filtered):
    text = plotjuggler(EPOCH, topics=("/rear", "/front"))
    assert "/front, /rear; choose one with --topic" in filtered(text, status=2)[1]
    assert filtered(text, "--topic=/rear") == filtered(ours(EPOCH))
    assert "has no IMU topic '/roof'" in filtered(plotjuggler(EPOCH), "--topic=/roof", status=2)[1]


def test_units_under_a_commented_header_are_read(filtered):
    text = ours(0, "# time,ax,ay,az,gx,gy,gz\n# s,g,g,g,deg/s,deg/s,deg/s", 1 / 9.80665, 180 / math.pi)
    assert numbers(filtered(text)) == pytest.approx(numbers(filtered(ours())))


def test_a_last_line_that_was_cut_short_is_left_out_with_a_warning(filtered):
    output, said = filtered(ours() + "0.12,0.1,0.")
    assert output == filtered(ours())[0]
    assert "in.csv:122: the last line is cut short" in said


def test_columns_maps_any_header(filtered):
    text = ours(0, "Clock,Surge (G's),Sway,Heave,gy,gx,gz", 1 / 9.80665, 180 / math.pi)
    assert "map them with --columns time=HEADING" in filtered(text, status=2)[1]
    mapping = "time=Clock,ax=Surge [g],ay=sway [g],az=Heave[g],gx=gy [deg/s],gy=gx [deg/s],gz=[deg/s]"
    assert numbers(filtered(text, "--columns", mapping)) == pytest.approx(numbers(filtered(ours())))
    assert numbers(filtered(rostopic(0), "--columns=time=%time"))[0, 0] == pytest.approx(0.010345678)


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("ax", "expected NAME=HEADING"),
        ("tim=a", "did you mean 'time'"),
        ("ax=a,ax=b", "ax is given twice"),
        ("ax=Surge", "the header lacks Surge"),
        ("ax=ay", "'ay' would be both ax and ay"),
        ("ax=[furlong]", "expected one of m/s²"),
        ("time=[ms]", "time is in 's', but --columns says ms"),
    ],
)
def test_a_faulty_mapping_is_refused(filtered, mapping, cause):
    assert cause in filtered(ours(0, "time [s],ax,ay,az,gx,gy,gz"), "--columns", mapping, status=2)[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ours(force=1 / 9.80665), "stays near 1 m/s²"),
        (ours(0, "time,ax [g],ay [g],az [g],gx,gy,gz"), "mostly above 30 m/s²"),
        (ours(force=1000 / 9.80665), "mostly above 30 m/s²"),
        (ours(spin=180 / math.pi), "often above 15 rad/s"),
        (ours(0, "time [ms],ax,ay,az,gx,gy,gz"), "too fast for an IMU"),
    ],
    ids=["g", "not g", "mg", "deg/s", "not ms"],
)
def test_magnitudes_that_cannot_be_in_their_units_are_refused(filtered, text, cause):
    assert cause in filtered(text, status=2)[1]


def test_a_shock_and_a_log_without_gravity_pass_and_the_user_may_vouch_for_a_centrifuge(filtered):
    assert numbers(filtered(ours() + "0.12,900,0,0,0,0,34\n"))[-1, 1] > 1
    assert numbers(filtered(ours(force=0)))[-1, 3] == 0
    vouched = "--columns=gx=[rad/s],gy=[rad/s],gz=[rad/s]"
    assert numbers(filtered(ours(spin=40), vouched))[-1, 6] == pytest.approx(40, rel=0.1)
