"""What other kinds may use of the base."""

from reins_mcp.components.base.battery import is_charging, is_on_charger
from reins_mcp.components.base.component import DrivenBase
from reins_mcp.components.base.feeds import open_base
from reins_mcp.components.base.geofence import distance_outside, first_breach
from reins_mcp.components.base.keep_out import MOVING_MARGIN_M, PLANNED_MARGIN_M, entry_error, first_zone
from reins_mcp.components.base.layout import BaseOptions, Layout, read_layouts
from reins_mcp.components.base.mobile_base import MobileBase
from reins_mcp.components.base.monitors import BaseMonitors
from reins_mcp.components.base.other_publishers import OtherPublishers
from reins_mcp.components.base.predicted_motion import UNKNOWN_START, PredictedMotion
from reins_mcp.components.base.probe import Probe
from reins_mcp.components.base.sweep import stopping_distance
from reins_mcp.components.base.wiring import read_wiring
from reins_mcp.components.base.zones import Zone, Zones

__all__ = [
    "MOVING_MARGIN_M",
    "PLANNED_MARGIN_M",
    "UNKNOWN_START",
    "BaseMonitors",
    "BaseOptions",
    "DrivenBase",
    "Layout",
    "MobileBase",
    "OtherPublishers",
    "PredictedMotion",
    "Probe",
    "Zone",
    "Zones",
    "distance_outside",
    "entry_error",
    "first_breach",
    "first_zone",
    "is_charging",
    "is_on_charger",
    "open_base",
    "read_layouts",
    "read_wiring",
    "stopping_distance",
]
