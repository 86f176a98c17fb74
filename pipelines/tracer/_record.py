"""Run the program in a process of its own, and read what it left, however it ended."""

import json
import signal
import subprocess
import sys
import tempfile
import uuid
from array import array
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipelines.media.traces.backtraces import error_line, function_name, parse_backtrace

_OWN_FRAMES = ("tracer._traced:", "runpy:")


def record(
    command: Sequence[str], *, label: str | None = None, name: str | None = None, timeout: float | None = None
) -> dict[str, Any]:
    """Run a Python program, and return the record of its run.

    Parameters
    ----------
    command : list of str
        What would follow `python`: a script and its arguments, or "-m", a module and its arguments.
    label : str, optional
        The bug.
    name : str, optional
        The run's id. The default is random.
    timeout : float, optional
        Seconds after which the program is stopped as hung.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        hung = False
        with subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("_traced.py"), folder, *command]
        ) as child:
            try:
                child.wait(timeout)
            except subprocess.TimeoutExpired:
                hung = True
                _stop(child)
            except KeyboardInterrupt:  # the program gets it too, and says where it was
                child.wait()
        ending = _ending(folder)
        if hung:
            ending["error"] = "Timeout"
        run = {"id": name or uuid.uuid4().hex[:12], "label": label, "exit_status": child.returncode}
        return run | ending | _counts(folder)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    child.send_signal(signal.SIGABRT if sys.platform != "win32" else signal.SIGTERM)  # faulthandler writes the stack
    try:
        child.wait(5)
    except subprocess.TimeoutExpired:
        child.kill()


def _ending(folder: Path) -> dict[str, Any]:
    text = (folder / "ending").read_text(encoding="utf-8", errors="replace") if (folder / "ending").exists() else ""
    if text.startswith("{"):
        ending = json.loads(text.partition("\n")[0])
        ending["frames"] = [function_name(*frame) for frame in ending["frames"]]
        ending["error"] = error_line(ending["error"])
    else:
        ending = parse_backtrace(text) or {}
    if ending:
        ending["frames"] = [frame for frame in ending["frames"] if not frame.startswith(_OWN_FRAMES)]
    return ending


def _counts(folder: Path) -> dict[str, Any]:
    calls: Counter[str] = Counter()
    edges: Counter[str] = Counter()
    if (folder / "edges").exists():
        counts = array("Q", (folder / "counts").read_bytes())
        for line in (folder / "edges").read_text(encoding="utf-8").split("\n")[:-1]:
            slot, *ends = json.loads(line)
            caller, callee = (function_name(*end) for end in ends)
            if not callee.startswith(_OWN_FRAMES):
                calls[callee] += counts[slot]
                edges[f"{'(start)' if caller.startswith(_OWN_FRAMES) else caller} -> {callee}"] += counts[slot]
    return {"calls": dict(+calls), "edges": dict(+edges)}  # + drops the counts of 0
