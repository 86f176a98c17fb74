"""Running stages on a cluster's workers. Only their names travel: inputs and results lie in the shared cache."""

import os
import socket
import threading
from collections.abc import Iterable
from pathlib import Path

import luigi
from luigi.task_register import Register

from pipelines._errors import InputError
from pipelines._progress import Track
from pipelines.io.keys import code_version
from pipelines.workflow.cluster import Cluster
from pipelines.workflow.read import dataset_path
from pipelines.workflow.stage import Job, Stage, limited_threads
from pipelines.workflow.terminal import EXPECTED_FAILURES

# Stages set warning filters, plot styles and thread limits, all of which are the whole process's.
_ONE_AT_A_TIME = threading.Lock()


def spread(stages: Iterable[Stage], cluster: Cluster, track: Track) -> None:
    """Complete the stages, after all that they need."""
    missing = [stage for stage in dict.fromkeys(stages) if not stage.complete()]
    if not missing:
        return
    spread((need for stage in missing for need in luigi.task.flatten(stage.requires())), cluster, track)
    spread((need for stage in missing for need in stage.later_requires()), cluster, track)
    missing = [stage for stage in missing if not stage.complete()]  # one may have needed another
    if not missing:
        return
    name = "+".join(dict.fromkeys(type(stage).__name__ for stage in missing))
    orders = [(code_version(), _limits(), type(stage), stage.param_kwargs) for stage in missing]
    for _, failure in zip(track(missing, f"{name} on the cluster"), cluster.each(_work, orders, name), strict=True):
        if failure:
            raise failure


def _work(order: tuple[str, dict[str, str], type[Stage], dict[str, object]]) -> BaseException | None:
    """Run on a worker. An expected failure is returned, as Dask would log a traceback if it were raised."""
    from distributed import get_worker

    version, limits, kind, parameters = order
    with _ONE_AT_A_TIME:
        try:
            if version != code_version():
                raise InputError(f"The worker on {socket.gethostname()} runs another release of mlcore-pipelines.")
            for name in _limits():
                del os.environ[name]
            os.environ.update(limits)
            stage = kind(**parameters)
            _check_shared(stage.job)
            stage.quiet = True
            if not stage.complete():  # its first worker may have died after writing it
                with limited_threads(get_worker().state.nthreads):
                    stage.store()
        except EXPECTED_FAILURES as failure:
            return failure
        finally:
            Register.clear_instance_cache()  # a worker outlives many runs
    return None


def _limits() -> dict[str, str]:
    """Return the user's limits, which the workers need, as they decide which items and methods are left out."""
    return {name: value for name, value in os.environ.items() if name.startswith("MLCORE_MAX_")}


def _check_shared(job: Job) -> None:
    """Files that a worker cannot see would otherwise be skipped as unreadable."""
    settings = job.settings
    needed = {"--cache-dir": (settings.cache_dir, dataset_path(settings.cache, job.dataset_key))}
    if settings.embeddings:
        needed["--embeddings"] = settings.embeddings, Path(settings.embeddings)
    elif job.feature_store:
        needed["the data"] = settings.data, settings.data_path
    for name, (given, path) in needed.items():
        if not path.exists():
            raise InputError(
                f"The worker on {socket.gethostname()} cannot see {given}. "
                f"Put {name} on storage that all machines share, under one path."
            )
