"""How much a user's file may ask for. Each limit is far above real use. See docs/reference/files.md."""

ALL: list["Limit"] = []


class Limit(int):
    """A number that knows what it limits, for the table in the docs."""

    what: str


def _limit(most: int, what: str) -> Limit:
    limit = Limit(most)
    limit.what = what
    ALL.append(limit)
    return limit


FILE_BYTES = _limit(10**9, "Bytes of a map, or of any file that is not named below")
SCENARIO_BYTES = _limit(250 * 10**6, "Bytes of a scenario or a catalog")
PARAMETER_BYTES = _limit(10 * 10**6, "Bytes of a parameter file or an acceleration table")
LOG_BYTES = _limit(8 * 10**9, "Bytes of a CSV log that is held in memory; `imu filter` streams, and takes any size")
LINE_CHARACTERS = _limit(10**6, "Characters in a line of a CSV log")
DEPTH = _limit(100, "Levels of YAML or XML")
ALIASED_VALUES = _limit(5 * 10**6, "Values that the aliases of a scenario or a catalog expand to")
ALIASED_PARAMETERS = _limit(100_000, "Values that the aliases of a parameter file expand to")
ENTITY_CHARACTERS = _limit(500_000, "Characters that XML entities expand to")
CATALOG_ELEMENTS = _limit(10**6, "Elements that catalog references expand to")
ATTRIBUTE_CHARACTERS = _limit(100_000, "Characters that parameters and modifiers expand an attribute to")
EXPRESSION_CHARACTERS = _limit(10_000, "Characters of an expression")
EXPRESSION_DEPTH = _limit(50, "Levels of an expression")
SELECTION_DEPTH = _limit(50, "Levels of entity selections")
POSITION_DEPTH = _limit(10, "Levels of positions on routes and trajectories, as when a catalog entry refers to itself")
MAGNITUDE = _limit(4 * 10**9, "Size of a scenario's number, unless it is a bound or what a condition compares with")
VARIANTS = _limit(10**6, "Variants of a scenario or a distribution")
ENTITIES = _limit(100_000, "Entities that a scenario declares, that `traffic` adds, or that spawning may reach")
CLOUD_POINTS = _limit(200 * 10**6, "Points of a point cloud map, whose files may have any size")
RAYS = _limit(2**22, "Rays of a LiDAR scan")
