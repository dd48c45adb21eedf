"""A pinhole camera that sees geometry and labels, with one ray a pixel."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import InvalidSettingError, suggestion
from sim_nodes.core.tables import Array
from sim_nodes.geometry import images
from sim_nodes.geometry.tags import SemanticTag
from sim_nodes.geometry.transforms import mirror_vector
from sim_nodes.road.road_map import RoadMap
from sim_nodes.sensors.camera.settings import CameraSettings
from sim_nodes.sensors.rays import Hits
from sim_nodes.sensors.scenery import Viewpoint, boxes_around, fan_of, scenery_of

CARLA_IMAGES = ("depth", "semantic", "palette", "instance", "normals", "flow")
_OPTICAL = np.array([(0, 0, 1), (-1, 0, 0), (0, -1, 0)], np.float32)  # forward, left, up -> right, down, forward


class _Moment(NamedTuple):
    names: tuple[str, ...]
    entities: Array
    view: Viewpoint


class Camera:
    def __init__(self, road_map: RoadMap, settings: CameraSettings) -> None:
        self.settings, self._scenery, self._mount = settings, scenery_of(road_map), Viewpoint.at(settings.mount)
        focal, cx, cy = settings.intrinsics
        left, up = (cx - np.arange(settings.camera_width)) / focal, (cy - np.arange(settings.camera_height)) / focal
        self.fan = fan_of(np.arctan(left), np.arctan2(up, np.hypot(1, left)[:, None]))
        self._reach = images.FAR * math.hypot(1, left[0], up[0])
        self._last: _Moment | None = None

    def shoot(self, time: int, names: tuple[str, ...], entities: Array) -> "CameraImages":
        """Return the images from entity 0. They keep `entities`, and each is only made when it is asked for."""
        now = _Moment(names, entities, Viewpoint.of_entity(entities, 0).then(self._mount))
        before, self._last = self._last or now, now
        return CameraImages(self, time, now, before)

    def cast(self, moment: _Moment) -> Hits:
        boxes = boxes_around(moment.view, moment.entities, self._reach)
        hits = self._scenery.cast(self.fan, moment.view, boxes, self._reach)
        sky = hits.distance * self.fan.directions[:, 0] > images.FAR
        hits.distance[sky], hits.normal[sky], hits.tag[sky], hits.instance[sky] = math.inf, 0, SemanticTag.SKY, 0
        return hits


class CameraImages:
    """The images of one instant, as arrays of rows from the top. An entity's `instance` is its place in `names`."""

    def __init__(self, camera: Camera, time: int, now: _Moment, before: _Moment) -> None:
        self.time, self.names = to_seconds(time), now.names
        self._camera, self._now, self._before = camera, now, before

    @property
    def intrinsics(self) -> Array:
        """The camera matrix K."""
        focal, cx, cy = self._camera.settings.intrinsics
        return np.array([(focal, 0, cx), (0, focal, cy), (0, 0, 1)])

    @cached_property
    def depth(self) -> Array:
        """Metres along the optical axis; infinite where there is nothing within 1000 m."""
        return self._image(self._hits.distance * self._camera.fan.directions[:, 0])

    @cached_property
    def semantic(self) -> Array:
        return self._image(self._hits.tag)

    @cached_property
    def instance(self) -> Array:
        return self._image(self._hits.instance.astype(np.uint16))

    @cached_property
    def normals(self) -> Array:
        """Unit vectors in the optical frame (right, down, forward), or zero for the sky."""
        return self._image(self._hits.normal @ _OPTICAL)

    @cached_property
    def flow(self) -> Array:
        """How far right and down each pixel's point has moved since the last image; NaN if it was behind us."""
        now, before, hits, directions = self._now, self._before, self._hits, self._camera.fan.directions
        back = before.view.inverse()

        def earlier(motion: Viewpoint, rays: Array | slice) -> Array:
            # Dividing a point by its distance keeps its place in the image, and lets the sky be at infinity.
            return directions[rays] @ motion.matrix.T + motion.position / hits.distance[rays, None]

        points = earlier(back.then(now.view), slice(None))
        labelled = np.flatnonzero(hits.instance)
        instances = hits.instance[labelled]
        for n in np.unique(instances[instances < min(len(before.names), len(now.names))]).tolist():
            if before.names[n] == now.names[n] and before.entities["present"][n]:
                moved = Viewpoint.of_entity(before.entities, n).then(Viewpoint.of_entity(now.entities, n).inverse())
                rays = labelled[instances == n]
                points[rays] = earlier(back.then(moved).then(now.view), rays)
        ahead = np.where(points[:, :1] > 1e-6, points[:, :1], math.nan)
        flow = self._camera.settings.intrinsics[0] * (
            points[:, 1:] / ahead - directions[:, 1:] / directions[:, :1].astype(float)
        )
        return self._image(flow.astype(np.float32))

    def carla(self, name: str) -> Array:
        """Return the depth, semantic, palette, instance, normals or flow image in CARLA's encoding, as BGRA."""
        if name not in CARLA_IMAGES:
            raise InvalidSettingError(f"there is no image '{name}'; {suggestion(name, CARLA_IMAGES)}")
        if name == "depth":
            return images.encode_depth(self.depth)
        if name == "normals":
            return images.encode_normal(self._image(mirror_vector(self._hits.normal @ self._now.view.matrix.T)))
        if name == "flow":  # CARLA's screen runs from -1 to 1 both ways, with y up
            return images.encode_flow_image(np.nan_to_num(self.flow) * (2, -2) / self.flow.shape[1::-1])
        image = images.encode_instance(self.semantic, self.instance if name == "instance" else 0)
        if name == "palette":
            images.convert_in_place(image, images.ColorConverter.CITY_SCAPES_PALETTE)
        return image

    @cached_property
    def _hits(self) -> Hits:
        return self._camera.cast(self._now)

    def _image(self, values: Array) -> Array:
        columns = values.reshape(self._camera.settings.camera_width, -1, *values.shape[1:])
        return np.ascontiguousarray(columns.swapaxes(0, 1))
