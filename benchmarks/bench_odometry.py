"""KISS-ICP's drift in the bundled town, with and without motion distortion. See docs/explanation/performance.md."""

import time

from harness import expect, one_core, options, support, table


def main() -> None:
    arguments = options(__doc__, seconds=60)
    one_core()
    kiss = support("odometry")
    rows = []
    drifts = {}
    for spin, deskewings in (("none", [False]), ("clockwise", [False, True])):
        kiss.drive(1, lidar_spin=spin)  # This loads the kernels and the scenery.
        began = time.process_time()
        drive = kiss.drive(arguments.seconds, lidar_spin=spin, lidar_beams="vlp32c")
        milliseconds = 1000 * (time.process_time() - began) / len(drive.scans)
        for deskew in deskewings:
            errors = kiss.odometry(drive, deskew)
            drifts[spin, deskew] = errors.drift
            figures = [f"{errors.drift:.2f}", f"{errors.absolute:.2f}", f"{milliseconds:.1f}"]
            rows.append([f"`{spin}`", "on" if deskew else "off", *figures])
    header = [f"`lidar_spin`, over {drive.length:.0f} m", "De-skewing", "Drift (%)", "RMS error (m)", "ms a scan"]
    table(header, rows)
    expect(
        {
            "a drift under 1 %": max(drifts["none", False], drifts["clockwise", True]) < 1,
            "less drift with de-skewing": drifts["clockwise", True] < drifts["clockwise", False],
        }
    )


if __name__ == "__main__":
    main()
