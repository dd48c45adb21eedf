import sqlite3

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Imu
from support.imus import alone, message, parsed
from support.responses import times_of

from sim_nodes.cli.main import main

STAMPS = times_of(0.001, 0.5, 0.3) + 1_700_000_000 * 10**9
ROWS = np.random.default_rng(0).standard_normal((len(STAMPS), 6))
HEADER = "time,ax,ay,az,gx,gy,gz"
TYPES = get_typestore(Stores.ROS2_JAZZY)
NOTE = b"\0\1\0\0\3\0\0\0hi\0"


def filter_(*words):
    return main(["imu", "filter", *map(str, words)])


def csv_file(path, stamps=STAMPS, rows=ROWS):
    lines = [
        f"{t // 10**9}.{t % 10**9:09d},{','.join(map(repr, row))}" for t, row in zip(stamps, rows.tolist(), strict=True)
    ]
    path.write_text("\n".join([HEADER, *lines]))
    return path


def bag(path, plugin=StoragePlugin.MCAP, topics=("/fast",), order="<"):
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        notes = writer.add_connection("/notes", "std_msgs/msg/String", typestore=TYPES)
        imus = [writer.add_connection(topic, "sensor_msgs/msg/Imu", typestore=TYPES) for topic in topics]
        for stamp, row in zip(STAMPS.tolist(), ROWS, strict=True):
            writer.write(notes, stamp, NOTE)
            for imu in imus:
                writer.write(imu, stamp + 5000, message(stamp, row, 0.04, order))
    return path


def messages_in(path, topic):
    with Reader(path) as reader:
        return [bytes(data) for connection, _, data in reader.messages() if connection.topic == topic]


def read(path, topic):
    if path.suffix != ".csv":
        return parsed(messages_in(path, topic))
    header, *cells = (line.split(",") for line in path.read_text().splitlines())
    assert ",".join(header) == HEADER
    stamps = [int(whole + part.ljust(9, "0")) for whole, part in (row[0].split(".") for row in cells)]
    return np.array(stamps), np.array(cells, float)[:, 1:]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("in.csv", "out.csv"),
        ("in.csv", "out.mcap"),
        ("mcap", "out"),
        ("mcap/mcap.mcap", "out.db3"),
        ("sqlite", "out"),
        ("sqlite/sqlite.db3", "out.csv"),
    ],
)
def test_every_format_gives_the_same_samples_to_the_nanosecond(tmp_path, capsys, source, target):
    csv_file(tmp_path / "in.csv"), bag(tmp_path / "mcap"), bag(tmp_path / "sqlite", StoragePlugin.SQLITE3, order=">")
    flags = "--rate", 50, "--filter", "butterworth4", "--ratio", 3, "--topic", "fast"
    assert filter_(tmp_path / source, tmp_path / target, *flags) == 0
    expected = alone(update_rate=50, lowpass_filter="butterworth4", lowpass_cutoff_frequency_ratio=3)(STAMPS, ROWS)
    assert all(map(np.array_equal, read(tmp_path / target, "/fast"), expected))
    assert f"501 samples in, {len(expected[0])} out" in capsys.readouterr().err


def test_a_bag_keeps_its_other_topics_and_a_message_its_other_fields(tmp_path):
    source = bag(tmp_path / "in", topics=("/fast", "/other"))
    assert filter_(source, tmp_path / "out", "--rate", 50, "--topic", "/fast", "--filter", "average") == 0
    for topic in ("/notes", "/other"):
        assert messages_in(tmp_path / "out", topic) == messages_in(source, topic)
    last = deserialize_message(messages_in(tmp_path / "out", "/fast")[-1], Imu)
    assert (last.header.frame_id, last.orientation.z) == ("body", 1)
    assert last.angular_velocity_covariance == pytest.approx(np.eye(3).ravel() * 0.04 / 20, rel=0.1)


def test_an_old_bag_without_definitions_is_copied_too(tmp_path):
    source = bag(tmp_path / "in", StoragePlugin.SQLITE3) / "in.db3"
    with sqlite3.connect(source) as database:
        database.executescript(
            "UPDATE schema SET schema_version = 3; UPDATE topics SET type = 'my/msg/Own' WHERE id = 1"
        )
    database.close()
    assert filter_(source, tmp_path / "out", "--rate", 50) == 0
    assert messages_in(tmp_path / "out", "/notes") == [NOTE] * len(STAMPS)
    with AnyReader([tmp_path / "out"]) as reader:
        imu, _, data = next(reader.messages(reader.topics["/fast"].connections))
        assert reader.deserialize(data, imu.msgtype).header.frame_id == "body"


def test_other_names_and_units_are_read(tmp_path):
    spins, forces = (
        ",".join(f"{name}{axis} [{unit}]" for axis in "xyz") for name, unit in (("w_RS_S_", "deg/s"), ("accel_", "g"))
    )
    (tmp_path / "in.csv").write_text(f"#timestamp [ns],{spins},{forces}\n0,180,0,0,0,0,1\n10000000,180,0,0,0,0,1\n")
    assert filter_(tmp_path / "in.csv", tmp_path / "out.csv", "--rate", 100) == 0
    stamps, rows = read(tmp_path / "out.csv", "")
    assert (*stamps, *rows[1]) == pytest.approx((0, 10**7, 0, 0, 9.80665, np.pi, 0, 0))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("in.csv out.csv --rate 2000", "has only about"),
        ("in.csv out.csv --rate 0", "--rate: got '0'"),
        ("in.csv out.csv --rate 50 --filter avg", "did you mean 'average'"),
        ("in.csv in.csv --rate 50", "is also the input"),
        ("bad.csv out.csv --rate 50", "bad.csv:503: time is '#DIV/0!'"),
        ("stuck.csv out.csv --rate 50", "repeated stamps: 500"),
        ("missing.mcap out.csv --rate 50", "no such file"),
        ("cut.mcap out.mcap --rate 50", "damaged"),
        ("two out --rate 50", "/a, /b; choose one with --topic"),
        ("two out --rate 50 --topic /notes", "no IMU topic '/notes'"),
        ("two out --rate 2000 --topic /a", "has only about"),
        ("two two/out --rate 50 --topic /a", "a part of the input two"),
        ("two none --rate 50 --topic /a", "exists"),
        ("two out --rate 50 --topic /a --columns ax=b", "--columns is for a CSV file"),
        ("none out --rate 50", "no topic has the type"),
    ],
)
def test_bad_input_is_refused_and_leaves_every_file_as_it_was(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.csv").write_text(csv_file(tmp_path / "in.csv").read_text() + "\n#DIV/0!,0,0,0,0,0,0")
    (
        csv_file(tmp_path / "stuck.csv", 0 * STAMPS),
        bag(tmp_path / "two", topics=("/a", "/b")),
        bag(tmp_path / "none", topics=()),
    )
    (tmp_path / "cut.mcap").write_bytes((tmp_path / "two/two.mcap").read_bytes()[:9000])
    (tmp_path / "out.csv").write_text("time,ax,ay,az,gx,gy,gz\n0.0,0.0,0.0,9.8,0.0,0.0,0.0\n")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert filter_(*words.split()) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before
