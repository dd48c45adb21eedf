"""Finding, reading and caching a cloud's files, and refusing bad ones."""

import numpy as np
import pytest
from support.clouds import Rectangle, house, road, write_pcd

from sim_nodes import SimError, Simulation
from sim_nodes.geometry import SemanticTag as Tag
from sim_nodes.scenery import cache
from sim_nodes.scenery.cloud import pcd
from sim_nodes.scenery.cloud.preparing import prepared_cloud

POINTS = np.concatenate([surface.lattice() for surface in house(20, 9, (8, 6, 4))])
POINTS = POINTS[np.argsort(POINTS[:, 0], kind="stable")]
FORMS = ("ascii", "binary", "binary_compressed")


@pytest.fixture
def cloud(tmp_path):
    return road(tmp_path).with_name("pointcloud_map.pcd")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_dir", lambda: tmp_path)


def scan_of(folder, **settings):
    simulation = Simulation(folder, lidar_resolution=2, **settings)
    simulation.teleport(15, 0, 0)
    return simulation.lidar()


def test_every_form_and_a_divided_folder_give_the_same_scan(tmp_path):
    for form in FORMS:
        write_pcd(tmp_path / form / "pointcloud_map.pcd", np.vstack([POINTS, [np.nan] * 3, [1e30] * 3]), form)
    for name in ("pointcloud_map.pcd", "pointcloud_map"):
        for n, (tile, form) in enumerate(zip(np.array_split(POINTS, 3), FORMS, strict=True)):
            write_pcd(tmp_path / f"divided {name}" / name / f"{n}_0.pcd", tile, form)
        write_pcd(tmp_path / f"divided {name}" / name / "empty.pcd", POINTS[:0])
        (tmp_path / f"divided {name}" / name / "._0_0.pcd").write_bytes(b"\0\5\26\7")
    scans = [scan_of(road(folder)) for folder in sorted(tmp_path.iterdir())]
    assert set(scans[0].tag) == {Tag.ROAD, Tag.STATIC}
    assert len(scans) == 5 and len({scan.points.tobytes() for scan in scans}) == 1


def test_a_tile_that_the_index_lists_and_the_folder_lacks_gets_a_warning(cloud):
    write_pcd(cloud / "A.pcd", POINTS)
    cloud.with_name("pointcloud_map_metadata.yaml").write_text("x_resolution: 20.0\nA.pcd: [0, 0]\nB.pcd: [20, 0]\n")
    with pytest.warns(UserWarning, match=r"it lacks 1 of the files that .* lists, such as B\.pcd"):
        scan_of(cloud.parent)


def test_ascii_may_have_tabs_trailing_spaces_windows_line_ends_and_other_fields(cloud):
    header = (
        "\ufeffVERSION .7\nFIELDS rgb z _ y x\nSIZE 4 8 1 8 8\nTYPE U F U F F\nCOUNT 1 1 2 1 1\nWIDTH 2\nHEIGHT 1\n"
    )
    cloud.write_text(header + "POINTS 2\nDATA ascii\n255\t3 0 0  2 1 \n0 6e0 0 0 5 4\n\n", "utf-8", newline="\r\n")
    assert pcd.read_points(cloud).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_the_setting_names_another_cloud_or_none(cloud, tmp_path):
    write_pcd(cloud, POINTS)
    other = write_pcd(tmp_path / "other/survey.pcd", POINTS * (1, -1, 1))
    (tmp_path / "other/c.yaml").write_text("/**: {ros__parameters: {point_cloud: survey.pcd}}")
    for settings in ({"point_cloud": other}, {"point_cloud": other.parent}, {"config": tmp_path / "other/c.yaml"}):
        scan = scan_of(tmp_path, **settings)
        assert scan.in_map()[scan.tag == Tag.STATIC, 1].max() < -5
    assert set(scan_of(tmp_path, point_cloud="none").tag) == {Tag.ROAD, Tag.TERRAIN}
    assert set(scan_of(tmp_path, scenery="map").tag) == {Tag.ROAD, Tag.TERRAIN, Tag.STATIC}
    with pytest.raises(SimError, match=r"point_cloud: nowhere\.pcd does not exist"):
        scan_of(tmp_path, point_cloud="nowhere.pcd")


def test_a_cloud_is_prepared_once_and_again_when_it_or_its_entry_has_changed(cloud, tmp_path, empty_cache, capsys):
    def is_prepared():
        tree = prepared_cloud(road_map, [cloud]).tree
        assert len(tree.patches) > 100
        return f"Preparing {cloud}, once: {len(POINTS):,} points" in capsys.readouterr().err

    road_map = Simulation(tmp_path).map
    write_pcd(cloud, POINTS)
    assert [is_prepared(), is_prepared()] == [True, False]
    (entry,) = tmp_path.glob("scenery/*.cloud")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [is_prepared(), is_prepared()] == [True, False]
    before = scan_of(tmp_path).points.tobytes()
    write_pcd(cloud, POINTS + 1)
    assert is_prepared()
    assert scan_of(tmp_path).points.tobytes() != before


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kept", [60, 1000, 1003, -16, "to the header's end"])
def test_a_truncated_cloud_is_named_as_such(cloud, form, kept):
    content = write_pcd(cloud, POINTS, form).read_bytes()
    if kept == "to the header's end":
        kept = content.index(form.encode()) + len(form) + 1
    cloud.write_bytes(content[:kept] if kept != -16 or form != "ascii" else b"".join(content.splitlines(True)[:-1]))
    with pytest.raises(SimError, match=r"pointcloud_map\.pcd: the file is truncated; .*point_cloud:=none"):
        scan_of(cloud.parent)


@pytest.mark.parametrize(
    ("form", "edit", "message"),
    [
        ("binary", lambda content: b"", "the file is empty"),
        ("binary", lambda content: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("binary", lambda content: b"ply\nformat ascii 1.0\n", "not a PCD file"),
        ("binary", lambda content: content.replace(b"FIELDS x", b"FIELDS u"), "its fields are u y z intensity"),
        ("binary", lambda content: content.replace(b"SIZE 4", b"SIZE 3"), "not a header of PCD 0.7"),
        ("binary", lambda content: content.replace(b"DATA binary", b"DATA zip"), r"PCD 0.7 \(data Input should be"),
        ("binary", lambda content: content.replace(b"POINTS ", b"POINTS 9999999"), "200000000 is the most"),
        ("ascii", lambda content: content.replace(b" 7\n16 ", b" 7\n16,5 "), "damaged .*16,5"),
        ("binary_compressed", lambda content: content[:300] + b"\xff" * (len(content) - 300), "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(cloud, form, edit, message):
    cloud.write_bytes(edit(write_pcd(cloud, POINTS, form).read_bytes()))
    with pytest.raises(SimError, match=message):
        scan_of(cloud.parent)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINTS + (81000, 49000, 0), "nowhere near the lanes; it spans x 81016 to 81024 m .* they span x 0 to 60 m"),
        (POINTS + (0, 0, 37), "nowhere near the lanes, but at least 37 m above them"),
        (POINTS * np.nan, "has no points"),
    ],
)
def test_a_cloud_that_is_not_where_the_lanes_are_is_refused(cloud, points, message):
    write_pcd(cloud, points)
    with pytest.raises(SimError, match=message):
        scan_of(cloud.parent)


def test_ground_at_another_height_than_the_lanes_gets_a_warning(cloud):
    write_pcd(cloud, Rectangle((0, -6, -1.8), (60, 0, 0), (0, 12, 0)).lattice())
    with pytest.warns(UserWarning, match=r"its ground lies 1\.8 m below the lanes"):
        scan_of(cloud.parent)
    with pytest.warns(UserWarning, match="its ground lies"):
        Simulation(cloud.parent, sensors="camera")
