"""How far each stage of a run has got."""

import contextlib
from typing import Any

from nsdist.store.files import read_json
from nsdist.store.layout import STAGES, unfinished_folder
from nsdist.store.run_folder import RunFolder


def run_status(folder: RunFolder) -> dict[str, Any]:
    job, stages = folder.job(), {}
    for name, stage in STAGES.items():
        if stage.section not in job:
            continue
        entry: dict[str, Any] = {"state": "not started", "output": str(folder.output(name))}
        if folder.is_done(name):
            entry["state"] = "done"
        elif (running := folder.is_running(name)) or unfinished_folder(folder.output(name)).exists():
            entry["state"] = "running" if running else "stopped"
            with contextlib.suppress(FileNotFoundError):
                entry |= read_json(folder.progress_file(name)) | ({} if running else {"seconds_left": None})
        stages[name] = entry
    return {"run": str(folder.path), "stages": stages, "report": str(folder.report) if folder.report.exists() else None}
