"""--cluster against a real scheduler and two worker processes on loopback."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from distributed import Client

import pipelines
from pipelines import InputError, PipelineError
from pipelines.workflow import cluster as clusters
from pipelines.workflow import spreading
from pipelines.workflow.stage import Stage
from tests.datasets import MAKERS, classified, documents, run_on, write
from tests.encoders import tuning_flags
from tests.end_to_end.processes import BIN, LUIGI, SMALL, call, figures, free_port, running, wait_until
from tests.photos import write_collection, write_few_photos
from tests.towers import save_tiny_towers

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PHOTOS = {"data": "photos", "features": "classic"}


def start_scheduler(stack, folder):
    place = folder / "scheduler.json"
    process = stack.enter_context(running(BIN / "dask", "scheduler", *LOOPBACK, "--port=0", "--scheduler-file", place))
    wait_until(lambda: place.read_text().rstrip().endswith("}"))
    return process, json.loads(place.read_text())["address"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        address = start_scheduler(stack, folder)[1]
        flags = [*LOOPBACK, "--no-nanny", "--nthreads=1", "--memory-limit=0", "--local-directory", folder]
        workers = {
            name: stack.enter_context(running(BIN / "dask", "worker", address, *flags, "--name", name, cwd=folder))
            for name in ("first", "second")
        }
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        yield SimpleNamespace(address=address, workers=workers, client=client)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def alike(found, expected):
    """Equal but for rounding, which depends on the number of threads."""
    if isinstance(expected, dict):
        return list(found) == list(expected) and alike(list(found.values()), list(expected.values()))
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(alike, found, expected))
    return found == (pytest.approx(expected, rel=1e-5, abs=1e-8) if isinstance(expected, float) else expected)


@pytest.mark.slow
@pytest.mark.parametrize("application", MAKERS)
def test_the_workers_do_every_step_and_give_the_local_figures(application, cluster, tmp_path, monkeypatch):
    # A given split has one fold, so that it is the search that is shared out.
    table = MAKERS[application](60).assign(split=["train"] * 44 + ["test"] * 16)
    flags = {"method": "rca", "params": {"shrinkage": [0.1, 0.9]}}
    local = run_on(application, table, tmp_path / "local", **flags)
    monkeypatch.setattr(Stage, "store", lambda stage: pytest.fail(f"{stage} ran here."))
    spread = run_on(application, table, tmp_path / "spread", cluster=cluster.address, **flags)
    assert alike(figures(spread.out), figures(local.out))
    assert len(list((tmp_path / "spread/cache/search").iterdir())) >= 2


@pytest.mark.slow
def test_the_workers_tune_a_network_and_start_from_no_labels(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(Stage, "store", lambda stage: pytest.fail(f"{stage} ran here."))
    places = {"cluster": cluster.address, "cache_dir": "cache"}
    tuned = pipelines.run("image_retrieval", **tuning_flags(tmp_path), **places)
    assert tuned.metrics["deployed"] == "Tuned network" and any(tuned.model.glob("network-*"))
    texts = write(documents(60)[["id", "text"]], tmp_path / "texts.csv")
    assert pipelines.run("text_classification", data=texts, features="classic", **places).metrics["topics"]
    save_tiny_towers(tmp_path / "towers")
    write_collection(tmp_path / "photos", 9)
    (tmp_path / "photos/tags.csv").unlink()
    untagged = pipelines.run("photo_tagging", data="photos", backbone=tmp_path / "towers", **places)
    assert untagged.metrics["counts"]["suggested_for"] == len(list(tmp_path.glob("photos/*.png")))


@pytest.mark.slow
def test_a_workers_fault_is_told_plainly_and_our_limits_hold_there(cluster, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="too few"):
        run_on("ranking", classified(6), tmp_path, cluster=cluster.address)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="MLCORE_MAX_PIXELS"):
        patch.setenv("MLCORE_MAX_PIXELS", "10")  # here only
        write_collection(tmp_path / "photos", 9)
        pipelines.run("photo_tagging", **PHOTOS, cache_dir="cache", cluster=cluster.address)
    monkeypatch.setattr(spreading, "code_version", lambda: "older")
    with pytest.raises(InputError, match="runs another release"):
        run_on("ranking", classified(60), tmp_path, cluster=cluster.address)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
@pytest.mark.parametrize(("flag", "named"), [("cache_dir", "--cache-dir"), ("data", "the data")])
def test_a_path_that_the_workers_do_not_share_is_named(cluster, tmp_path, flag, named):
    write_collection(tmp_path / "photos")
    places = {"data": "photos", "cache_dir": "cache"}
    places[flag] = f"/proc/self/cwd/{places[flag]}"  # another place in each process
    with pytest.raises(InputError, match=f"cannot see .* Put {named} on storage"):
        pipelines.run("photo_tagging", **PHOTOS | places, cluster=cluster.address)


@pytest.mark.slow
def test_a_killed_worker_loses_nothing(cluster, tmp_path):
    """The last to use the cluster, as it leaves one worker."""
    write_few_photos(tmp_path / "photos")
    local = pipelines.run("photo_tagging", **PHOTOS, out="local", cache_dir="first")
    victim, workers = cluster.workers["first"], cluster.client.scheduler_info()["workers"]
    (address,) = (address for address, about in workers.items() if about["name"] == "first")
    victim.send_signal(signal.SIGSTOP)  # so that it is sure to die with work in hand
    with running(*LUIGI, *SMALL, "--cluster", cluster.address, stderr=subprocess.PIPE) as run:
        wait_until(lambda: cluster.client.processing()[address] or run.poll() is not None)
        assert run.poll() is None
        victim.kill()
        told = run.communicate(timeout=600)[1]
    assert run.returncode == 0, told
    assert "ExtractShare on the cluster (2)" in told
    assert alike(figures(tmp_path / "out"), figures(local.out))


@pytest.mark.slow
def test_a_scheduler_without_workers_and_one_that_dies(tmp_path, monkeypatch):
    write(classified(60), tmp_path / "data.csv")
    with ExitStack() as stack:
        scheduler, address = start_scheduler(stack, tmp_path)
        monkeypatch.setattr(clusters, "_SECONDS_WITHOUT_WORKERS", 0)
        with pytest.raises(PipelineError, match="has no workers"):
            pipelines.run("ranking", data="data.csv", cluster=address)

        monkeypatch.setattr(clusters, "_SECONDS_WITHOUT_WORKERS", 600)
        with pytest.raises(PipelineError, match="has gone"), clusters.open_cluster(address) as joined:
            scheduler.kill()
            list(joined.each(abs, [-1], "abs"))


@pytest.mark.slow
def test_a_local_cluster_gives_the_local_figures(tmp_path):
    table = classified(60).assign(split=["train"] * 44 + ["test"] * 16)
    local = run_on("ranking", table, tmp_path, method="rca", params={})
    flags = ["--data", "data.csv", "--method", "rca", "--cache-dir", "other", "--out", "spread"]
    done = call(BIN / "luigi", "--module", "pipelines.ranking", *flags, "--cluster", "local")
    assert done.returncode == 0, done.stderr
    assert all("on the cluster" in line for line in done.stderr.splitlines()), done.stderr
    assert alike(figures(tmp_path / "spread"), figures(local.out))


def test_a_cluster_that_cannot_be_used_is_refused_before_any_reading(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"127\.0\.0\.1.* cannot be reached: Connection refused"):
            run_on("ranking", classified(), tmp_path, cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    for address in ("big", "tcp://127.0.0.1", "tcp://127.0.0.1:port"):
        with pytest.raises(InputError, match="--cluster must be local"):
            run_on("ranking", classified(), tmp_path, cluster=address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"not installed.*\[distributed\]"):
        run_on("ranking", classified(), tmp_path, cluster=f"tcp://127.0.0.1:{free_port()}")
    assert not (tmp_path / "cache").exists()


@pytest.mark.slow
def test_a_port_that_is_no_scheduler_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "_SECONDS_TO_ANSWER", 1)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(InputError, match="cannot be reached"):
        run_on("ranking", classified(), tmp_path, cluster=f"tcp://127.0.0.1:{mute.getsockname()[1]}")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_scheduler_is_joined_over_tls_with_dasks_own_settings(tmp_path, monkeypatch):
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    assert call("openssl", *request, "-keyout", "key.pem", "-out", "cert.pem").returncode == 0
    files = ["--tls-ca-file", "cert.pem", "--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    address = f"tls://127.0.0.1:{(port := free_port())}"
    command = [
        *LUIGI[:2],
        "pipelines.ranking",
        "--data",
        "a.csv",
        "--out",
        "out",
        "--method",
        "rca",
        "--cluster",
        address,
    ]
    write(classified(45).assign(split=["train"] * 30 + ["test"] * 15), tmp_path / "a.csv")
    with (
        running(BIN / "dask", "scheduler", *LOOPBACK, f"--port={port}", "--protocol=tls", *files),
        running(BIN / "dask", "worker", address, *LOOPBACK, "--no-nanny", "--protocol=tls", *files),
    ):
        wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        assert "distributed.comm.tls" in call(*command).stderr
        for setting, name in {"CA_FILE": "cert.pem", "CLIENT__CERT": "cert.pem", "CLIENT__KEY": "key.pem"}.items():
            monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__TLS__{setting}", name)
        done = call(*command)
    assert done.returncode == 0, done.stderr
    assert figures(tmp_path / "out")["method"] == "RCA"
