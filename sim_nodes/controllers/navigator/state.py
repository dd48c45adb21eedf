"""What each navigator has in mind, and its books."""

from typing import NamedTuple

from sim_nodes.core.jit import table


class NavigatorBooks(NamedTuple):
    """Sums since the run began, in J/kg. This energy steers the entity, and has nothing to do with its physics.

    kinetic + potential = port + cross + residual - damping - clamp + context + projection
    potential = context + drive + projection
    """

    kinetic: float
    potential: float
    damping: float
    port: float
    clamp: float
    cross: float
    residual: float
    context: float
    drive: float
    projection: float
    alarms: int  # steps whose residual broke the cheap bound
    sharp_error: float  # the sum of |residual - its prediction|, if the sharp check is on


BOOKS = table(**{name: "i8" if name == "alarms" else "f8" for name in NavigatorBooks._fields})

# Its errand.
RESTING, PASSING, STOPPING = 0, 1, 2  # no goal; a waypoint; the last goal
# What it has to tell.
ARRIVED, NO_WAY, ALARM = 1, 2, 4

NAVIGATOR = table(
    errand="i8",
    news="i8",
    goal=("f8", 2),
    way=("f8", 4),  # the next two points
    plan_in="f8",  # s until it looks for the way again
    lost_for="f8",  # s for which there has been none
    velocity=("f8", 2),  # of the point mass
    speed="f8",  # that it last gave the entity
    backing="f8",  # m that a vehicle has yet to reverse
    lock="f8",  # 1 if it then swings its nose to the left, -1 to the right
    lead="f8",  # m by which the point mass is ahead of the reference point
    radius="f8",  # of the point mass
    max_curvature="f8",  # infinite for one who can turn on the spot
    reach="f8",
    sharp="i8",
    books=BOOKS,
)
