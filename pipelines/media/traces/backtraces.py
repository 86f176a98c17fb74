"""Python's tracebacks and gdb's backtraces, found within a log."""

import re
from itertools import pairwise
from typing import Any

from pipelines.io.text import visible

_PYTHON_FRAME = re.compile(r'File "(?P<file>[^"\n]*)", line \d+,? in (?P<function>\S+)')
_PYTHON_ERROR = re.compile(r"^[ |]*([A-Za-z_][\w.<>]*)(: .*)?$")
_GDB_FRAME = re.compile(r"\s*#(\d{1,9})\s+(?:0x[0-9a-fA-F]+ in )?(.*)")
_SIGNAL = re.compile(r"(?:received|with) signal (SIG\w+)")
_START = "Traceback (most recent call last)"
_IGNORED = re.compile(r"Exception ignored [^\n]*\n[^\n]*$")  # in a finaliser, which ends no run
_MEMBER = re.compile(r"^.*\+-{8,} \d+ -{8,}$", re.MULTILINE)
_THREAD = re.compile(r"^Thread (\d+)[\d.]* \(.*:\s*$", re.MULTILINE)
_SIGNALLED_THREAD = re.compile(r'Thread (\d+)[\d.]*(?: ".*")? received signal|\[Current thread is (\d+)')
_PYTEST_ERROR = re.compile(r"^E   +\S", re.MULTILINE)


def function_name(file: str, function: str) -> str:
    """Return the module's and the function's names, which are the same on every machine."""
    *folders, name = file.replace("\\", "/").removesuffix(".py").split("/")
    package = folders[-1] if folders and folders[-1].isidentifier() and folders[-1].lower() != "lib" else ""
    # Many packages have an __init__ and a _parser.
    module = f"{package}.{name}".removesuffix(".__init__") if package and name.startswith("_") else name
    return f"{module.removeprefix('<frozen ').strip('<>')}:{function}"


def error_line(line: str) -> str:
    """Return the error's line, without the function in which its class was declared."""
    return re.sub(r"^[\w.<>]*<locals>\.", "", line)


def why_no_backtrace(text: str) -> str:
    if _PYTEST_ERROR.search(visible(text)):
        return "it is in pytest's own style; run pytest with --tb=native"
    return "it holds no Python traceback, gdb backtrace or cProfile data"


def parse_backtrace(text: str) -> dict[str, Any] | None:
    """Parse a backtrace of Python or gdb. Return None if the text holds neither."""
    text = "\n".join(line.rstrip() for line in visible(text).replace("\xa0", " ").split("\n"))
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
    # An exception group has its members' frames within its own.
    own, *members = _MEMBER.split(_last_traceback(text))
    outer = _one_traceback(own)
    if outer:
        inner = (_one_traceback(member.rpartition(_START)[2]) for member in members)
        outer["frames"][:0] = [frame for member in inner if member for frame in member["frames"]]
    return outer


def _last_traceback(text: str) -> str:
    """Return the text from the last traceback's first frame to the next traceback that is not a member of it."""
    parts = text.split(_START)
    tracebacks: list[str] = []
    ignored: list[str] = []
    for before, part in pairwise(parts):
        lead = before[-400:]
        if tracebacks and lead.rpartition("\n")[2].rstrip().endswith(("|", "| Exception Group")):
            tracebacks[-1] += _START + part
        else:
            (ignored if _IGNORED.search(lead) else tracebacks).append(part)
    return (tracebacks or ignored or parts)[-1]


def _one_traceback(last: str) -> dict[str, Any] | None:
    found = list(_PYTHON_FRAME.finditer(last))
    if not found:
        return None
    indent = len(last[: found[-1].start()].rpartition("\n")[2])
    after = (line for line in last[found[-1].end() :].split("\n")[1:] if len(line) - len(line.lstrip(" |")) < indent)
    error = next((line.strip(" |") for line in after if _PYTHON_ERROR.match(line)), "")
    return {"frames": [function_name(*frame.groups()) for frame in reversed(found)], "error": error_line(error)}


def _gdb(text: str) -> dict[str, Any] | None:
    """Read the stack of the thread that got the signal. For a core file, gdb first prints frame 0 by itself."""
    _, *sections = _THREAD.split(text)
    stacks = dict(zip(sections[::2], sections[1::2], strict=True))
    signalled = _SIGNALLED_THREAD.findall(text)
    stack = stacks.get("".join(signalled[-1]) if signalled else "1", text)
    frames: list[str] = []
    for found in filter(None, map(_GDB_FRAME.match, stack.split("\n"))):
        if int(found[1]) < len(frames):
            if len(frames) > 1:
                break
            frames.clear()
        frames.append(re.split(r" \((?!anonymous)| at | from ", found[2])[0].strip() or "??")
    if not frames:
        return None
    signal = _SIGNAL.search(text)
    return {"frames": frames, "error": signal[1] if signal else ""}
