"""Changing the target or the mode: the new settings, and whether that needs a person. Pure."""

from reins_mcp.settings.loading import override
from reins_mcp.settings.sections import MODES_BY_STRICTNESS, Settings


def retarget(
    configured: Settings, present: Settings, url: str | None, mode: str | None, ssh_host: str | None
) -> Settings:
    """Return the settings after a change of the URL, the mode or the SSH host. None leaves one unchanged.

    `configured` is what the server started with. Its mode, headers, SSH host and namespace belong to its own
    address, and are not carried over to another.
    """
    url = override(Settings(), "target", "url", url, "target").target.url if url else present.target.url
    if url == present.target.url:
        settings = present
    else:
        settings = configured if url == configured.target.url else _elsewhere(configured, url)
        # Moving never loosens by itself, except that the simulator need not be treated as hardware.
        inherited = present.mode if present.mode == "readonly" or not settings.target.is_simulator else "sim"
        settings = override(settings, "target", "mode", min(settings.mode, inherited, key=_looseness), "mode")
    if mode is not None:
        settings = override(settings, "target", "mode", mode, "mode")
    if ssh_host is not None:
        settings = override(settings, "target", "ssh_host", ssh_host or None, "ssh_host")
    return settings


def approval_reason(present: Settings, wanted: Settings) -> str | None:
    """The reason why a person must approve this change of settings, or None if nobody needs to."""
    old, new = present.target, wanted.target
    arrives_in_simulator = new.is_simulator and not old.is_simulator
    if (new.url != old.url and not new.is_simulator) or new.ssh_host not in (old.ssh_host, None):
        return "Another address may be another robot."
    if _looseness(wanted.mode) > _looseness(present.mode) and (
        present.mode == "readonly" or not arrives_in_simulator
    ):
        return f"{wanted.mode} mode is less strict than {present.mode}."
    if new.ssh_host != old.ssh_host and not new.is_simulator:
        return "Launches would run on another machine."
    return None


def _elsewhere(configured: Settings, url: str) -> Settings:
    own: dict[str, object] = {"url": url, "mode": None, "headers": {}, "ssh_host": None, "namespace": None}
    settings = configured.model_copy(update={"target": configured.target.model_copy(update=own)})
    return settings.without_hardware() if settings.target.is_simulator else settings


def _looseness(mode: str) -> int:
    return MODES_BY_STRICTNESS.index(mode)
