"""The world at one instant, as users' programs and plug-ins read it."""

from functools import cached_property

from sim_nodes.core.clock import to_seconds
from sim_nodes.core.errors import UnknownEntityError, suggestion
from sim_nodes.core.immutable import Immutable
from sim_nodes.core.tables import Table
from sim_nodes.geometry.rotations import from_euler, rotate
from sim_nodes.geometry.vectors import Vector
from sim_nodes.road.lanes import LanePosition
from sim_nodes.road.road_map import RoadMap
from sim_nodes.vehicle.motion import Motion
from sim_nodes.world.columns import row_reader
from sim_nodes.world.entities import ENTITY, Entity
from sim_nodes.world.entity_state import Bounds, EntityState

_read_state = row_reader(
    ENTITY, "x", "y", "z", "roll", "pitch", "heading", "speed", "acceleration", "lane", "s", "offset"
)


def entity_state(road_map: RoadMap, name: str, entities: Table[Entity], n: int) -> EntityState:
    x, y, z, roll, pitch, heading, speed, acceleration, lane, s, offset = _read_state(entities, n)
    position = LanePosition(road_map.lane_ids[lane], s, offset) if lane >= 0 else None
    return EntityState(name, x, y, z, roll, pitch, heading, speed, acceleration, position)


class WorldView(Immutable):
    """The world at the end of one tick. It stays as it is while the run goes on."""

    def __init__(
        self,
        road_map: RoadMap,
        time_ns: int,
        names: tuple[str, ...],
        table: Table[Entity],
        ego_row: int,
        motion: Table[Motion] | None = None,
    ) -> None:
        self.map = road_map
        self.time_ns = time_ns
        self.names = names
        self.table = table  # It has a row for each of `names`, present or not.
        self.ego_row = ego_row
        self.motion = motion  # It is the ego's, at each sub-step of the tick.

    @property
    def time(self) -> float:
        """Simulated seconds since the start."""
        return to_seconds(self.time_ns)

    @cached_property
    def entities(self) -> dict[str, EntityState]:
        """Every entity that is in the world, by name, the ego too."""
        return {name: entity_state(self.map, name, self.table, n) for name, n in self._rows.items()}

    @property
    def ego(self) -> EntityState:
        """The ego. A sensor always has one, but for a writer this raises an error if there is none."""
        if self.ego_row < 0 or not self.table["present"][self.ego_row]:
            raise UnknownEntityError("no ego is in the world")
        return entity_state(self.map, self.names[self.ego_row], self.table, self.ego_row)

    def bounds(self, name: str) -> Bounds:
        """Return an entity's box."""
        entity = self.table[self._row(name)]
        return Bounds(tuple(entity["box_centre"].tolist()), tuple(entity["box_size"].tolist()))

    def velocity(self, name: str) -> Vector:
        """Return the velocity of an entity's reference point, in the map's axes."""
        entity = self.table[self._row(name)]
        attitude = from_euler(entity["roll"], entity["pitch"], entity["heading"])
        return rotate(attitude, (entity["speed"], entity["speed_y"], entity["speed_z"]))

    @cached_property
    def _rows(self) -> dict[str, int]:
        present = self.table["present"].tolist()
        return {name: n for n, name in enumerate(self.names) if present[n]}

    def _row(self, name: str) -> int:
        if name not in self._rows:
            raise UnknownEntityError(f"there is no entity '{name}'; {suggestion(name, self._rows)}")
        return self._rows[name]
