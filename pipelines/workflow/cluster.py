"""Reaching a Dask cluster, and calling a function on its workers."""

import asyncio
import logging
import signal
import socket
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from pipelines._errors import InputError, PipelineError
from pipelines.encoders.encoder import available_threads

if TYPE_CHECKING:
    from distributed import Client

Input = TypeVar("Input")
Output = TypeVar("Output")
LOCAL = "local"
CLUSTER_HELP = "Run the heavy steps on Dask workers: local, or a scheduler at tcp://host:port or tls://host:port."
_TLS_CAUSE = ", or does not accept the certificates that Dask's settings name under distributed.comm.tls"
_SECONDS_TO_ANSWER = 8
_SECONDS_WITHOUT_WORKERS = 120


def check_cluster(address: str) -> None:
    """Refuse, before the work and without loading Dask, a cluster that cannot be used."""
    server = None if address == LOCAL else _host_and_port(address)
    if not (find_spec("dask") and find_spec("distributed")):
        raise InputError('--cluster needs Dask, which is not installed: pip install "mlcore-pipelines[distributed]".')
    try:
        if server:
            socket.create_connection(server, _SECONDS_TO_ANSWER).close()
    except (OSError, UnicodeError) as error:
        raise _unreachable(address, getattr(error, "strerror", None) or str(error)) from None


@dataclass
class Cluster:
    address: str
    client: "Client"

    def size(self) -> int:
        """Return the number of worker processes, once there is one."""
        started = time.monotonic()
        workers = self._workers()
        if not workers:
            print(f"Waiting for a worker to join {self.address}.", file=sys.stderr, flush=True)
        while not workers:
            if time.monotonic() - started > _SECONDS_WITHOUT_WORKERS:
                raise PipelineError(f"{self.address} has no workers. Start some with `dask worker`, and run again.")
            time.sleep(0.5)
            workers = self._workers()
        return workers

    def each(self, work: Callable[[Input], Output], inputs: Sequence[Input], name: str) -> Iterator[Output]:
        """Yield the results as they come. Dask gives a dead worker's calls to another."""
        from distributed import KilledWorker, wait

        pending = {self.client.submit(work, one, key=f"{name}-{uuid.uuid4().hex}") for one in inputs}
        while pending:
            try:
                with self.client.as_current():
                    done, pending = wait(pending, timeout=2, return_when="FIRST_COMPLETED")
                yield from [future.result() for future in done]
            except TimeoutError:
                self.size()
            except CancelledError:
                raise self._lost() from None
            except KilledWorker:
                raise PipelineError(
                    f"Each worker that took up {name} died, perhaps for lack of memory. Run again to resume."
                ) from None
            except (ModuleNotFoundError, RuntimeError) as error:
                if "No module named 'pipelines" not in str(error) and "deserializ" not in str(error):
                    raise
                raise InputError(
                    f"The scheduler and the workers of {self.address} need this release of mlcore-pipelines installed."
                ) from None

    def _workers(self) -> int:
        try:
            if self.client.status == "running":
                return len(self.client.nthreads())
        except OSError:
            pass
        raise self._lost()

    def _lost(self) -> PipelineError:
        return PipelineError(f"The Dask scheduler at {self.address} has gone. Run again to resume.")


@contextmanager
def open_cluster(address: str) -> Iterator[Cluster]:
    """Join a scheduler, or start one on loopback with a worker process a core."""
    from distributed import Client, LocalCluster

    log = logging.getLogger("distributed")
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # it logs tracebacks for the faults that we put in words
        target: str | LocalCluster = address
        if address == LOCAL:
            target = stack.enter_context(
                LocalCluster(
                    n_workers=available_threads(),
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                    memory_limit=0,  # a worker's even share would refuse fits that a plain run manages
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            if address != LOCAL:
                with ThreadPoolExecutor(1) as apart:  # a notebook's thread has an event loop already
                    apart.submit(asyncio.run, asyncio.wait_for(_greet(address), _SECONDS_TO_ANSWER)).result()
            client = Client(target, set_as_default=False)
        except Exception:  # what another kind of server sends can fail in any way
            cause = "it does not answer as a scheduler"
            raise _unreachable(address, cause + _TLS_CAUSE if address.startswith("tls") else cause) from None
        stack.callback(client.close)
        if address == LOCAL:
            client.run(_ignore_interrupts)
        yield Cluster(address, client)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches local workers too, and each would print a traceback. We close them ourselves."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


async def _greet(address: str) -> None:
    """Dask's client would wait for ever on a port that takes the connection and says nothing."""
    from distributed import Security, rpc

    async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
        if (await server.identity())["type"] != "Scheduler":
            raise ConnectionError


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address)
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(
        f"--cluster must be local, or a Dask scheduler's address, tcp://host:port or tls://host:port; got {address!r}."
    )


def _unreachable(address: str, cause: str) -> InputError:
    return InputError(f"The Dask scheduler at {address} cannot be reached: {cause}. Start it with `dask scheduler`.")
