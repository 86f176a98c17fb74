"""Python's tracebacks and gdb's backtraces, found within a log."""

import re
from typing import Any

from pipelines.io.text import visible

_PYTHON_FRAME = re.compile(r'File "(?P<file>[^"\n]*)", line \d+,? in (?P<function>\S+)')
_PYTHON_ERROR = re.compile(r"^[ |]*([A-Za-z_][\w.]*)(: .*)?$")
_GDB_FRAME = re.compile(r"\s*#(\d{1,9})\s+(?:0x[0-9a-fA-F]+ in )?(.*)")
_SIGNAL = re.compile(r"(?:received|with) signal (SIG\w+)")


def function_name(file: str, function: str) -> str:
    """The module's and the function's names, which are the same on every machine."""
    *folders, name = file.replace("\\", "/").removesuffix(".py").split("/")
    package = folders[-1] if folders and folders[-1].isidentifier() and folders[-1].lower() != "lib" else ""
    # Many packages have an __init__ and a _parser.
    module = f"{package}.{name}".removesuffix(".__init__") if package and name.startswith("_") else name
    return f"{module.removeprefix('<frozen ').strip('<>')}:{function}"


def parse_backtrace(text: str) -> dict[str, Any] | None:
    """None if the text holds neither kind."""
    text = visible(text)
    return _python(text) or _gdb(text)


def _python(text: str) -> dict[str, Any] | None:
    """The last traceback of a chain is the one that ended the run. faulthandler prints its frames the other way."""
    if "most recent call first" in text:
        stack = re.split(r"\n\s*\n", text[max(text.find("Current thread"), 0) :].partition("call first")[2])[0]
        fatal = re.search(r"Fatal Python error: (.*)", text)
        frames = [function_name(*found.groups()) for found in _PYTHON_FRAME.finditer(stack)]
        if not frames:
            return None
        return {"frames": frames, "error": fatal[1] if fatal else ""}
    last = text.rpartition("Traceback (most recent call last)")[2]
    found = list(_PYTHON_FRAME.finditer(last))
    if not found:
        return None
    indent = len(last[: found[-1].start()].rpartition("\n")[2])
    after = (line for line in last[found[-1].end() :].split("\n")[1:] if len(line) - len(line.lstrip(" |")) < indent)
    error = next((line.strip(" |") for line in after if _PYTHON_ERROR.match(line)), "")
    return {"frames": [function_name(*frame.groups()) for frame in reversed(found)], "error": error}


def _gdb(text: str) -> dict[str, Any] | None:
    """The first stack. gdb prints frame 0 by itself before it, on opening a core file."""
    frames: list[str] = []
    for found in filter(None, map(_GDB_FRAME.match, text.split("\n"))):
        if int(found[1]) < len(frames):
            if len(frames) > 1:
                break
            frames.clear()
        frames.append(re.split(r" \((?!anonymous)| at | from ", found[2])[0].strip() or "??")
    if not frames:
        return None
    signal = _SIGNAL.search(text)
    return {"frames": frames, "error": signal[1] if signal else ""}
