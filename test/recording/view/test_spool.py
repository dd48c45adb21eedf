import random
import threading

from sim_nodes.recording.view import spool
from sim_nodes.recording.view.spool import SpoolWriter, read_spool


def test_a_reader_that_keeps_pace_gets_every_record_in_order_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_SEGMENT", 20_000)
    chance = random.Random(1)
    records = [chance.randbytes(chance.choice([0, 5, 3000, 30_000])) for _ in range(500)]
    writer = SpoolWriter(tmp_path)
    done = threading.Event()

    def write():
        for record in records:
            writer.put(record)
        writer.close()
        done.set()

    threading.Thread(target=write).start()
    assert list(read_spool(tmp_path, lambda: done.wait(0.0001))) == records
    assert not list(tmp_path.iterdir())


def test_the_record_in_which_a_writer_was_killed_is_left_out(tmp_path):
    writer = SpoolWriter(tmp_path)
    writer.put(b"whole")
    writer.put(b"torn")
    writer.close()
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert list(read_spool(tmp_path, lambda: True)) == [b"whole"]


def test_the_writer_knows_how_far_behind_the_reader_is(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_SEGMENT", 1000)
    writer = SpoolWriter(tmp_path)
    for _ in range(10):
        writer.put(bytes(1000))
    assert writer.is_ahead_by(5000) and not writer.is_ahead_by(11_000)
    reader = read_spool(tmp_path, lambda: True)
    for _ in range(7):
        next(reader)
    assert writer.is_ahead_by(2000) and not writer.is_ahead_by(5000)
    reader.close()
    writer.close()
