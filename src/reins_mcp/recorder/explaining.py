"""Why a motion ended, from its recording. This runs in a worker."""

from pathlib import Path
from typing import Any

from reins_mcp.errors import NotFoundError
from reins_mcp.recorder.folder import RecordingFolder
from reins_mcp.recorder.motion import Motion
from reins_mcp.recorder.plot import plot
from reins_mcp.recorder.timeline import timeline
from reins_mcp.worker import Progress

_FILES_LISTED = 20


def explain(folder: str, progress: Progress) -> dict[str, Any]:
    """Read the recording in `folder`, and return its timeline and files. Raises NotFoundError if it is gone.

    The dict also has a plot under `png`, and the recorded `outcome` event and `metadata`.
    """
    progress(0, "Reading the recording")
    path = Path(folder)
    if not (files := [Path(file) for file in RecordingFolder(path.parent, path.name).files()]):
        raise NotFoundError(f"The recording in {folder} has been deleted.")
    motion = Motion(files)
    entries, left_out = timeline(motion)
    cuts = [f"{left_out} entries are left out."] if left_out else []
    cuts += ["Only the end of this long recording is shown."] if motion.is_shortened else []
    progress(0.5, "Drawing")
    return {
        "timeline": entries,
        **({"timeline_note": " ".join([*cuts, "query_recording reads all of it."])} if cuts else {}),
        "recording_files": [str(file) for file in files[-_FILES_LISTED:]],
        "outcome": next(iter(motion.own("outcome")), None),
        "metadata": motion.metadata,
        "png": plot(motion),
    }
