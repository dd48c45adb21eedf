"""The stages that a tick passes through, in order: driver, ego, sensors. Each adds its part to the record."""

from collections.abc import Callable

from sim_nodes.controllers.ego_driver.driver import Driver
from sim_nodes.road.road_map import RoadMap
from sim_nodes.sensors.gnss.earth import reference_for
from sim_nodes.sensors.gnss.receiver import Gnss
from sim_nodes.sensors.imu.imu import Imu
from sim_nodes.simulation.ego import Ego
from sim_nodes.simulation.models import handling_of
from sim_nodes.simulation.records import Tick
from sim_nodes.simulation.settings import Settings

Stage = Callable[[Tick], Tick]


def driver_stage(road_map: RoadMap, settings: Settings) -> Stage:
    driver = Driver(road_map, settings.driving, handling_of(settings))
    return lambda tick: (
        tick._replace(scene=None, decision=driver(tick.scene, settings.run.step)) if tick.scene else tick
    )


def ego_stage(ego: Ego) -> Stage:
    return lambda tick: tick._replace(scene=None, override=None, ego=ego(tick)) if tick.ego_present else tick


def imu_stage(settings: Settings) -> Stage:
    imus = [Imu(imu, settings.run.seed, name) for name, imu in settings.imu.imus.items()]

    def sense(tick: Tick) -> Tick:
        if tick.ego is None:
            return tick
        main, *extra = [imu(tick.ego.motion) for imu in imus]
        return tick._replace(imu=main, extra_imus=tuple(extra))

    return sense


def gnss_stage(road_map: RoadMap, settings: Settings) -> Stage:
    gnss = Gnss(settings.gnss, reference_for(road_map, settings.gnss), settings.run.seed)
    return lambda tick: tick._replace(gnss=gnss(tick.ego.motion)) if tick.ego else tick


def sensor_stages(road_map: RoadMap, settings: Settings) -> list[Stage]:
    """Return the IMU's stage, and the GNSS's if it is switched on."""
    return [imu_stage(settings), *([gnss_stage(road_map, settings)] if "gnss" in settings.run.sensor_nodes else [])]
