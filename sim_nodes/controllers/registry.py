"""Our own controllers' entries in the registry, and the choice of a controller by its name.

Our controllers are kernels that work on the world's tables, and `dispatch` calls them. An entry loads none of them.
"""

from typing import ClassVar

from sim_nodes.controllers.plugin import Controller
from sim_nodes.core.plugins import Plugins


class BuiltInController(Controller):
    chosen_by: ClassVar[str] = ""  # What gives it to an entity, if a scenario cannot do so by its name.


class Direct(BuiltInController):
    name = "direct"
    chosen_by = "the ASAM dialect"


class Tier4(BuiltInController):
    name = "tier4"


class Idm(BuiltInController):
    name = "idm"
    chosen_by = "the `traffic` setting and the traffic actions"


class Navigator(BuiltInController):
    name = "navigator"


def controller_named(plugins: Plugins, name: str) -> type[Controller] | None:
    """Return the controller that a scenario chooses by this name, or None if it leaves the choice to the dialect."""
    controller = plugins.of(Controller).get(name.strip())
    if controller and issubclass(controller, BuiltInController) and controller.chosen_by:
        return None
    return controller


def is_users(controller: type[Controller] | None) -> bool:
    return controller is not None and not issubclass(controller, BuiltInController)
