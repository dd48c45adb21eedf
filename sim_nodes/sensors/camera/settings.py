"""The camera's settings."""

import dataclasses
import math

from sim_nodes.core.settings import mapping_setting, setting
from sim_nodes.sensors.settings import SensorSettings, when_sensor


@dataclasses.dataclass(frozen=True)
class CameraSettings(SensorSettings):
    """The [camera](sensors.md#camera)."""

    EXTRAS = "extra_cameras"
    WHEN = when_sensor("camera", on_demand=True)

    camera_rate: float = setting(10.0, "Images a second; at most one a tick", "Hz", 0.01, 1000)
    camera_frame: str = setting("", "The frame of its body, if not `camera_link`")
    camera_optical_frame: str = setting("", "The frame of its images, if not `camera_optical_link`")
    camera_x: float = setting(2.0, "Its position ahead of `base_link`", "m", -1000, 1000)
    camera_y: float = setting(0.0, "Its position to the left", "m", -1000, 1000)
    camera_z: float = setting(1.5, "Its height", "m", -1000, 1000)
    camera_roll: float = setting(0.0, "Its roll in `base_link`", "rad", -7, 7)
    camera_pitch: float = setting(0.0, "Its pitch; positive looks down", "rad", -7, 7)
    camera_yaw: float = setting(0.0, "Its yaw", "rad", -7, 7)
    camera_width: int = setting(640, "Of the images", "pixels", 1, 4096)
    camera_height: int = setting(360, "Of the images", "pixels", 1, 4096)
    camera_fov: float = setting(90.0, "From the left edge to the right", "deg", 0.1, 170)
    extra_cameras: str = mapping_setting(
        "More cameras by name, each with any of the above: `{rear: {camera_yaw: 3.14}}`"
    )

    @property
    def mount(self) -> tuple[float, ...]:
        return self.camera_x, self.camera_y, self.camera_z, self.camera_roll, self.camera_pitch, self.camera_yaw

    @property
    def intrinsics(self) -> tuple[float, float, float]:
        """The focal length and the principal point in pixels. As in ROS, whole coordinates are pixels' middles."""
        focal = self.camera_width / 2 / math.tan(math.radians(self.camera_fov) / 2)
        return focal, (self.camera_width - 1) / 2, (self.camera_height - 1) / 2
