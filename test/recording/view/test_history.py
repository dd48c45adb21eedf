from sim_nodes.recording.view.server import History


def contents(history, after=0):
    return [piece.content for piece in history.after(after)]


def test_a_late_page_gets_the_map_of_each_run_of_which_it_gets_anything():
    history = History(size=12)
    for piece in (b"MAP", b"a_1", b"a_2", b"a_3", b"a_4"):
        history.add(piece, opens_a_run=piece.isupper())
    assert contents(history) == [b"MAP", b"a_2", b"a_3", b"a_4"]
    for piece in (b"NEW", b"b_1"):
        history.add(piece, opens_a_run=piece.isupper())
    assert contents(history) == [b"MAP", b"a_4", b"NEW", b"b_1"]
    for piece in (b"b_2", b"b_3", b"b_4"):
        history.add(piece, opens_a_run=False)
    assert contents(history) == [b"NEW", b"b_2", b"b_3", b"b_4"]


def test_a_page_gets_what_it_lacks_and_then_the_end():
    history = History()
    history.add(b"map", opens_a_run=True)
    history.add(b"cars", opens_a_run=False)
    history.end()
    assert contents(history, after=1) == [b"cars"]
    assert history.after(2) is None
