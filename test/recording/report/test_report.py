"""Reports of real runs, opened in Chromium with no network and used as a person would."""

import json
import re

import numpy as np
import pytest
from support import scenarios as s
from support.browser import CHROMIUM, chromium, opened
from support.command import read_csv
from support.data import ROOT
from support.judged import two_way_road

from sim_nodes.cli.main import main
from sim_nodes.evaluation.measures import MEASURES

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH (apt install chromium)")

CUT_IN = ROOT / "scenarios/cut_in.xosc"
BLUE = [59, 130, 246]
ORANGE = [240, 140, 26]
MARKUP = "</script><img src=x onerror=document.title=1><!-- &amp; Zoë"

# The middle of the replay's pixels of one colour, from the middle of the canvas, and their number.
FIND = """([r, g, b]) => {
  const canvas = document.querySelector('.stage canvas'), {width, height} = canvas;
  const {data} = canvas.getContext('2d').getImageData(0, 0, width, height);
  let x = 0, y = 0, count = 0;
  for (let n = 0; n < width * height; n++) {
    if (data[4 * n] === r && data[4 * n + 1] === g && data[4 * n + 2] === b) {
      x += n % width - width / 2, y += Math.floor(n / width) - height / 2, count++;
    }
  }
  return [x / count, y / count, count];
}"""


def run(*words):
    return main(["run", *map(str, words)])


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    files = [f"--{name}={folder / name}.csv" for name in ("trace", "imu", "books")]
    assert run(CUT_IN, "--set=gap=6", "--report", folder / "run.html", *files) == 1
    return folder


@pytest.fixture(scope="module")
def shared_page(browser, folder):
    with opened(browser, folder / "run.html") as page:
        yield page


@pytest.fixture
def page(shared_page):
    shared_page.get_by_label("Follow").select_option(label="ego")
    return shared_page


def scrub(page, time):
    page.get_by_label("Time", exact=True).evaluate("(e, t) => {e.value = t; e.oninput()}", time)


def now(page):
    return float(page.inner_text(".clock").split()[0])


def legend(page, title):
    keys = page.locator(".plot", has=page.get_by_role("heading", name=title)).locator(".key:visible")
    return {name: float(value) for name, value in (text.rsplit(None, 1) for text in keys.all_inner_texts())}


def at(table, time, entity=None):
    rows = table if entity is None else table[table["entity"] == entity]
    return rows[rows["time"] <= time + 1e-9][-1]


def test_it_opens_at_the_verdict_and_says_which_conditions_fired(page, folder):
    assert page.title() == "failure: cut_in"
    assert now(page) == pytest.approx(read_csv(folder / "trace.csv")["time"][-1])
    assert re.fullmatch(r"Ended by event “too close” cut_in.xosc:\d+", page.inner_text(".cause h2"))
    gap, time_left = page.locator(".cause .held").all_inner_texts()
    assert float(re.fullmatch(r"van is in our way.*free space to van is (.*) m \(< 0.1 m\)", gap)[1]) < 0.1
    assert float(re.fullmatch(r"little time left.*time to collision is (.*) s \(< 1 s\)", time_left)[1]) < 1
    assert "survived" in page.inner_text(".waiting h2")
    assert page.inner_text(".waiting .open").endswith("(needs > 12 s)")


@pytest.mark.parametrize("time", [1.0, 3.33, 4.7])
def test_the_replay_and_the_plots_show_what_the_csv_files_hold(page, folder, time):
    trace, imu, books = (read_csv(folder / f"{name}.csv") for name in ("trace", "imu", "books"))
    scrub(page, time)
    ego = at(trace, time, "ego")
    van = at(trace, time, "van")
    shown = [float(number) for number in re.findall(r"-?[\d.]+", page.inner_text(".readout"))]
    assert shown == pytest.approx([ego["x"], ego["y"], ego["speed"]], abs=0.015)
    assert legend(page, "Speed") == pytest.approx({"ego": ego["speed"], "van": van["speed"]}, abs=0.015)
    assert legend(page, "Height") == pytest.approx({"ego": ego["z"], "van": van["z"]}, abs=0.015)
    assert legend(page, "Acceleration")["achieved"] == pytest.approx(ego["acceleration"], abs=0.006)
    assert legend(page, "Steering").keys() == {"achieved", "commanded"}
    assert legend(page, "Accelerometer") == pytest.approx({a: at(imu, time)[f"a{a}"] for a in "xyz"}, abs=0.006)
    sums = {name: books[name][books["time"] <= time + 1e-9].sum() / 1000 for name in ("supplied", "dissipated", "dH")}
    assert {name: legend(page, "Energy books")[name] for name in sums} == pytest.approx(sums, abs=0.006)

    # North is up, at 14 pixels a metre. The two boxes' middles lie about equally far ahead of their rear axles.
    apart = np.subtract(page.evaluate(FIND, ORANGE), page.evaluate(FIND, BLUE))[:2] / 14
    if time > 3:
        assert apart == pytest.approx([van["x"] - ego["x"], ego["y"] - van["y"]], abs=0.6)


def test_play_pause_and_the_arrow_keys(page):
    scrub(page, 0)
    page.get_by_label("Playback speed").select_option("0.25")
    page.get_by_role("button", name="Play").click()
    page.wait_for_selector(".clock:not(:text-is('0.00 s'))")
    page.get_by_role("button", name="Pause").click()
    paused = now(page)
    page.keyboard.press("ArrowRight")
    assert now(page) == pytest.approx(paused + 0.05, abs=0.011)


def test_follow_zoom_and_pan(page):
    scrub(page, 4.7)
    x, y, _ = page.evaluate(FIND, ORANGE)
    box = page.locator(".stage canvas").bounding_box()
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    page.mouse.click(*(middle + np.array([x, y])))
    assert page.inner_text(".readout").startswith("van:")
    *place, area = page.evaluate(FIND, ORANGE)
    assert np.hypot(*place) < 30 < np.hypot(x, y)
    page.get_by_label("Zoom in").click()
    *place, larger = page.evaluate(FIND, ORANGE)
    assert larger / area == pytest.approx(1.5**2, rel=0.15)
    page.get_by_label("Zoom out").click()
    before = page.evaluate(FIND, ORANGE)[:2]
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(*(middle + np.array([100, -50])))
    page.mouse.up()
    assert np.subtract(page.evaluate(FIND, ORANGE)[:2], before) == pytest.approx([100, -50], abs=1)
    assert page.get_by_label("Follow").input_value() == ""


def test_the_plots_and_the_storyboard_share_their_time(page):
    lane = page.locator(".axis").bounding_box()
    plot = page.locator(".area").first.bounding_box()
    x, y = lane["x"] + lane["width"] / 2, plot["y"] + plot["height"] / 2
    page.mouse.click(x, lane["y"] + 5)
    halfway = now(page)
    assert halfway == pytest.approx(2.5, abs=0.1)
    scrub(page, 0)
    page.mouse.click(x, y)
    page.wait_for_selector(".clock:not(:text-is('0.00 s'))")
    assert now(page) == pytest.approx(halfway, abs=0.02)

    starts = "() => Bokeh.documents.map((document) => document.roots()[0].x_range.start)"
    page.mouse.down()
    page.mouse.move(x + 200, y, steps=4)
    page.mouse.up()
    page.wait_for_selector(".axis span:text-is('0 s')", state="detached")
    assert page.evaluate(starts) == pytest.approx([halfway] * 10, abs=0.1)
    page.mouse.dblclick(x, y)
    assert page.evaluate(starts) == [0] * 10


def test_the_storyboard_says_when_and_why_each_event_ran(browser, tmp_path):
    cars = {"a": (s.car(), s.teleport(s.lane(204, 10))), "b": (s.car(), s.teleport(s.lane(204, 12)))}
    events = (
        s.event(s.command("dummyLongRunningAction(2)"), s.after(0.5), name="linger"),
        s.event(s.speed(4, "linear", "time", 9), s.after(1), name="pull away"),
        s.event(s.command(":"), s.after(0), name="each tick", times=1000),
        s.event(s.command(":"), s.after(50), name="too late"),
    )
    path = s.write(tmp_path, cars, s.act(*events, actors="b"), stop=s.trigger(s.after(3)))
    run(path, "--report", tmp_path / "r.html")
    with opened(browser, tmp_path / "r.html") as page:

        def details(name):
            page.locator("summary .label", has_text=name).click()
            return page.locator("details", has=page.get_by_text(name, exact=True)).locator(".details").inner_text()

        assert "stop trigger" in page.inner_text(".cause h2")
        assert re.search(r"0\.50 s to 2\.50 s\s+time is 0\.5 s \(≥ 0\.5 s\)", details("linger"))
        assert re.search(r"SpeedAction of b.*from 1\.00 s to the end", details("pull away"), re.S)
        assert "300 times in all" in details("each tick")
        assert "(needs ≥ 50 s)" in details("too late")
        assert "a touches b" in details("collisions")
        assert page.locator(".plot h2").all_inner_texts() == ["Speed m/s", "Height m"]  # There is no ego.
        assert legend(page, "Speed").keys() == {"a", "b"}


def test_names_from_files_stay_text(browser, tmp_path):
    cars = {MARKUP: (s.car(), s.teleport(s.lane(204, 10)))}
    end = s.event(s.command("exitFailure"), s.after(0.1) | {"name": MARKUP}, name=MARKUP)
    path = s.write(tmp_path, cars, s.act(end, name=MARKUP), name="<img src=x> & <b>.yaml")
    assert run(path, "--report", tmp_path / "r.html") == 1
    with opened(browser, tmp_path / "r.html") as page:
        assert page.title() == "failure: <img src=x> & <b>"
        assert page.inner_text("h1") == "<img src=x> & <b>"
        for place in (".cause h2", ".cause i", ".act .label", ".event .label", ".key", ".readout", ".tools select"):
            assert MARKUP in page.locator(place).first.text_content(), place
        assert page.locator("img").count() == 0


def test_a_sweep_is_a_sortable_table_with_replays_of_its_failures(browser, tmp_path, capfd):
    (tmp_path / "<img src=x>.xosc").write_text("<OpenSCENARIO>")
    words = ROOT / "examples/cut_in_sweep.xosc", tmp_path / "<img src=x>.xosc", "--set=speed=10", "--step=0.05"
    assert run(*words, "--json", "--results", tmp_path / "r.jsonl", "--report", tmp_path / "all.html") == 2
    results = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    failures = [result for result in results if result["verdict"] == "failure"]
    assert 0 < len(failures) < 5
    with opened(browser, tmp_path / "all.html") as page:

        def column(title):
            place = page.locator("th").all_inner_texts().index(title) + 1
            return page.locator(f"td:nth-child({place})").all_text_contents()

        assert column("Verdict") == sorted(result["verdict"] for result in results)
        assert column("Replay") == ["watch" * (verdict == "failure") for verdict in column("Verdict")]
        assert (column("Run")[0], page.locator("img").count()) == ("<img src=x>", 0)
        page.get_by_role("button", name="gap").click()
        assert [float(gap) for gap in column("gap")[:5]] == [6, 10, 14, 18, 22]
        assert column("Least distance, m") == [*(f"{result['least_distance']:.2f}" for result in results[:5]), ""]
        page.get_by_role("button", name="gap").click()
        assert [float(gap) for gap in column("gap")[1:]] == [22, 18, 14, 10, 6]
        page.get_by_role("searchbox").fill("too close")
        assert column("Verdict") == ["failure"] * len(failures)

        page.get_by_role("link", name="watch").last.click()
        page.wait_for_selector("main[aria-busy=false] .stage")
        assert now(page) == pytest.approx(failures[0]["sim_time"])
        assert page.evaluate(FIND, ORANGE)[2] > 500
        page.get_by_role("link", name="All runs").click()
        page.wait_for_selector("table")
        assert len(column("Verdict")) == len(failures)


def test_a_run_that_breaks_a_criterion_shows_the_violation_its_measures_and_their_plots(browser, tmp_path, capfd):
    entities = {
        "ego": (s.car(isEgo=True), s.teleport(s.world(10, -1.25)), s.speed(10)),
        "parked": (s.car(maxSpeed=0), s.teleport(s.world(90, -1.75))),
        MARKUP: (s.obstacle(), s.teleport(s.world(40, -1.75))),
    }
    path = s.write(tmp_path, entities, s.act(s.succeed(s.after(4))), map=two_way_road().write(tmp_path))
    (tmp_path / "c.yaml").write_text("/**: {ros__parameters: {driver: external}}")
    words = "--config", tmp_path / "c.yaml", "--model=IDEAL_STEER_ACC", "--json", "--report", tmp_path / "r.html"
    assert run(path, *words) == 1
    result = json.loads(capfd.readouterr().out)
    gap = 30 - 0.5 - s.NOSE
    with opened(browser, tmp_path / "r.html") as page:
        assert MARKUP in page.inner_text(".violations")
        assert (page.locator("img").count(), page.locator(".cause, .waiting").count()) == (0, 0)
        assert MARKUP in legend(page, "Speed")
        page.locator(".violations button").click()
        assert now(page) == pytest.approx(gap / 10, abs=0.01)
        scrub(page, 1)
        assert legend(page, "Gap") == pytest.approx({"nearest": gap - 10}, abs=0.01)
        assert legend(page, "Time to collision")["boxes"] == pytest.approx((gap - 10) / 10, abs=0.01)
        assert legend(page, "Lane offset") == {"to the left": 0.5}
        page.get_by_text("Measures and margins").click()
        shown = dict(re.findall(r"^(\w+)\s+([\d.]+)", page.inner_text(".measures div"), re.M))
        measured = {name: result[name] for name in MEASURES if result[name] is not None}
        assert {name: float(value) for name, value in shown.items()} == pytest.approx(measured, abs=0.006)
