"""The command line of the server."""

import argparse
import gc
import os
import secrets
import socket
import sys
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn

from pipelines._errors import InputError
from pipelines.io.text import counted
from pipelines.options import parsers
from pipelines.serve.app import make_app
from pipelines.serve.guard import Access
from pipelines.serve.served import Place, Served
from pipelines.workflow.terminal import ERROR_PREFIX, EXPECTED_FAILURES, describe_failure, prepare_streams


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m pipelines.serve", description="Review a run, and serve its model.")
    parser.add_argument("out", type=parsers.absolute, help="the --out of a run, or a model's folder")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one; default: 8000")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; default: this computer only")
    parser.add_argument("--allow-host", action="append", default=[], help="another name that clients reach it by")
    parser.add_argument("--no-browser", action="store_true", help="do not open the page")
    parser.add_argument("--data", default="", help="where the run's --data is now, if it has moved")
    parser.add_argument("--backbone", default="", help="where the model's backbone is now, if it has moved")
    parser.add_argument("--cache-dir", default="", help="default: the run's")
    given = parser.parse_args(arguments)
    prepare_streams()
    try:
        with _listen(given.host, given.port) as listener, suppress(KeyboardInterrupt):
            _serve(given, listener)
    except EXPECTED_FAILURES as error:
        sys.exit(ERROR_PREFIX + describe_failure(error))


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"Port {port} of {host} cannot be used: {reason}. Choose another with --port, or any with --port 0."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an acknowledgement
    return listener


def _serve(given: argparse.Namespace, listener: socket.socket) -> None:
    served = Served(Place(Path(given.out), given.data, given.cache_dir, given.backbone))
    address, port = listener.getsockname()[:2]
    access = Access.for_address(os.environ.get("MLCORE_TOKEN") or secrets.token_urlsafe(24), address, given.allow_host)
    session = served.current()
    for notice in session.notices:
        print(f"Warning: {notice}", file=sys.stderr)
    if not access.is_local:
        print("Warning: other computers can connect, and nothing is encrypted.", file=sys.stderr)
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(address, f"[{address}]" if ":" in address else address)
    link = f"http://{host}:{port}/?token={quote(access.token, safe='')}"
    print(f"Serving {counted(len(session.shelf.ids), 'item')}. Ctrl-C stops it, and loses nothing.")
    print(f"Open {link}", flush=True)
    if not given.no_browser:
        webbrowser.open(link)
    served.warm_up()
    # A click should not wait for a refit in the background, nor for a collection that walks through all the items.
    sys.setswitchinterval(0.001)
    gc.freeze()
    gc.set_threshold(100_000)
    settings = uvicorn.Config(make_app(served, access), log_level="warning", timeout_graceful_shutdown=5)
    uvicorn.Server(settings).run([listener])
