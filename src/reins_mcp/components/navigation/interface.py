"""What another kind needs in order to navigate in its own way."""

from reins_mcp.components.navigation.backend import Backend, Destination, Docks, Navigator
from reins_mcp.components.navigation.places import Place, Places

__all__ = ["Backend", "Destination", "Docks", "Navigator", "Place", "Places"]
