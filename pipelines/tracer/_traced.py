"""The traced process: `python _traced.py FOLDER (SCRIPT | -m MODULE) ARGUMENTS`.

The counts lie in a mapped file, so they outlive a segmentation fault or a kill. Imports are not counted:
what they do depends on what is cached.
"""

import faulthandler
import itertools
import json
import mmap
import os
import runpy
import sys
import threading
import traceback
from pathlib import Path
from types import FrameType, ModuleType

_MOST_EDGES = 2**17


def start_counting(folder: Path) -> None:
    with (folder / "counts").open("w+b") as file:
        file.truncate(8 * _MOST_EDGES)
        counts = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
    edges = os.open(folder / "edges", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    slots: dict[tuple[tuple[str, str], ...], int] = {}
    importing: dict[int, FrameType] = {}
    numbers = itertools.count()
    thread_id = threading.get_ident

    def count(frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if importing and (outermost := importing.get(thread_id())):
            if event == "return" and frame is outermost:
                del importing[thread_id()]
        elif event == "call" and code.co_filename.startswith("<frozen importlib"):
            importing[thread_id()] = frame
        elif event == "call":
            caller = (frame.f_back or frame).f_code
            edge = ((caller.co_filename, caller.co_name), (code.co_filename, code.co_name))
            slot = slots.get(edge)
            if slot is None:
                slot = slots[edge] = next(numbers)
                if slot < _MOST_EDGES:
                    os.write(edges, json.dumps([slot, *edge]).encode() + b"\n")
            if slot < _MOST_EDGES:
                counts[slot] += 1

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=stop_counting)
    threading.setprofile(count)
    sys.setprofile(count)


def stop_counting() -> None:
    sys.setprofile(None)
    threading.setprofile(None)


def main() -> None:
    folder = Path(sys.argv[1])
    is_module = sys.argv[2] == "-m"
    sys.argv = sys.argv[3:] if is_module else sys.argv[2:]
    sys.path.insert(0, str(Path.cwd() if is_module else Path(sys.argv[0]).resolve().parent))
    ending = (folder / "ending").open("w", encoding="utf-8")
    faulthandler.enable(ending)
    program = sys.modules["__main__"] = ModuleType("__main__")
    program.__file__ = sys.argv[0]
    try:
        code = None if is_module else compile(Path(sys.argv[0]).read_bytes(), sys.argv[0], "exec")
        start_counting(folder)
        if code:
            exec(code, vars(program))
        else:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        sys.setprofile(None)
    except BaseException as error:
        sys.setprofile(None)
        if not (isinstance(error, SystemExit) and error.code in (0, None)):
            # A program that reports an error and exits has still failed where that error arose.
            cause = error.__context__ if isinstance(error, SystemExit) and error.__context__ else error
            said = "".join(traceback.format_exception_only(cause)).strip().split("\n")
            message = next((line for line in said if not line.startswith(" ")), "")
            print(json.dumps({"error": message, "frames": frames_of(cause)}), file=ending, flush=True)
        raise


def frames_of(error: BaseException) -> list[tuple[str, str]]:
    """Files and functions, the innermost first. An exception group's members come before its own."""
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    inner = [frame for member in members for frame in frames_of(member)]
    return inner + [(code.co_filename, code.co_name) for code in reversed(codes)]


if __name__ == "__main__":
    main()
