from support.odometry import drive, odometry


def test_kiss_icp_drifts_under_one_per_cent_and_gains_from_taking_out_the_distortion():
    """To save time, the drive is short and the registration coarse. The benchmark has a minute at the defaults."""
    town = drive(14, after=5, lidar_spin="clockwise", lidar_beams="vlp32c", lidar_resolution=1.2)
    assert town.length > 110
    plain = odometry(town, deskew=False, max_range=50, tolerance=2e-3)
    deskewed = odometry(town, deskew=True, max_range=50, tolerance=2e-3)
    assert deskewed.drift < 1
    assert deskewed.drift < plain.drift and deskewed.absolute < plain.absolute
