import asyncio
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import rattler

import afterfold_adapters
from afterfold_adapters.services.postgres import CONDA, Database
from afterfold_adapters.services.process import HOST, find_free_port, run_server

pytestmark = pytest.mark.framework

IS_ROOT = os.geteuid() == 0
WORKER = """
import json, signal, sys
from afterfold_adapters.services.postgres import postgres
signal.signal(signal.SIGINT, signal.default_int_handler)
with postgres() as database:
    print(json.dumps([database.port, database.password]), flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def prefix():
    """Not under `tmp_path`, which only this user can enter."""
    with tempfile.TemporaryDirectory(dir="/tmp") as cache:
        prefix = Path(cache, "environments", "postgres")
        detected = rattler.VirtualPackage.detect()
        records = rattler.solve(["conda-forge"], ["python=3.12", *CONDA], virtual_packages=detected)
        asyncio.run(rattler.install(asyncio.run(records), prefix, show_progress=False))
        adapters = Path(afterfold_adapters.__file__).parent
        shutil.copytree(adapters, prefix / adapters.name)
        yield prefix


@pytest.fixture(params=["root", "ordinary"])
def account(request, prefix):
    """The `Popen` arguments to run as that user, whose cache is private."""
    if request.param == "root" and not IS_ROOT:
        pytest.skip("only root can test root")
    switches_user = request.param == "ordinary" and IS_ROOT
    user = pwd.getpwnam("daemon") if switches_user else pwd.getpwuid(os.geteuid())
    os.chown(prefix.parents[1], user.pw_uid, -1)
    return {"user": user.pw_uid, "group": user.pw_gid} if switches_user else {}


@contextmanager
def start_worker(prefix, account):
    with subprocess.Popen(
        [prefix / "bin" / "python", "-c", WORKER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=prefix,
        env={},
        umask=0o077,
        process_group=0,
        **account,
    ) as process:
        yield process


def read_database(process, prefix):
    return Database(prefix, *json.loads(process.stdout.readline()))


def run_query(database, sql):
    return database.run("psql", "-Atq", "-c", sql).strip()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def wait_for_exit(processes):
    def has_exited(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(has_exited, processes)))


def list_shared_memory():
    return subprocess.check_output(["ipcs", "-m"], text=True)


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def test_serves_vectors_on_loopback_and_requires_the_password(prefix, account):
    with start_worker(prefix, account) as process:
        database = read_database(process, prefix)
        assert run_query(database, "SELECT '[0,3]'::vector <-> '[4,0]'") == "5"
        assert run_query(database, "SET TIME ZONE 'Asia/Tokyo'; SELECT lower('É台')") == "é台"
        with pytest.raises(subprocess.CalledProcessError):
            run_query(replace(database, password="wrong"), "SELECT 1")
        assert run_query(database, "SHOW listen_addresses") == HOST
        assert run_query(database, "SHOW unix_socket_directories") == ""
        directory = Path(run_query(database, "SHOW data_directory")).parent
        assert directory.stat().st_uid != 0
        assert {path.stat().st_mode & 0o777 for path in (directory, prefix.parents[1])} == {0o700}


@pytest.mark.parametrize("signal_number", [None, signal.SIGINT, signal.SIGKILL], ids=str)
def test_leaves_nothing(prefix, account, signal_number):
    with start_worker(prefix, account) as process:
        database = read_database(process, prefix)
        data = Path(run_query(database, "SHOW data_directory"))
        key = int((data / "postmaster.pid").read_text().splitlines()[6].split()[0])
        assert f"0x{key:08x}" in list_shared_memory()
        children_before = psutil.Process(process.pid).children(recursive=True)
        if signal_number:
            os.killpg(process.pid, signal_number)
            process.wait()
    assert wait_for_exit(children_before)
    assert not is_listening(database.port)
    assert f"0x{key:08x}" not in list_shared_memory()
    assert not data.parent.exists()


def test_leaves_nothing_when_killed_while_starting(prefix, account):
    with start_worker(prefix, account) as process:
        children = psutil.Process(process.pid).children

        def list_initdb_processes():
            supervisors = [child for child in children() if not child.name().startswith("pg_")]
            return [
                (supervisor, child) for supervisor in supervisors for child in supervisor.children()
            ]

        supervisor, child = wait_until(lambda: ignore_exited(list_initdb_processes))[0]
        directory = Path(child.cwd())
        os.killpg(process.pid, signal.SIGKILL)
    assert wait_for_exit([supervisor, child])
    assert directory.name.startswith("afterfold-pg-")
    assert not directory.exists()


def ignore_exited(inspect):
    try:
        return inspect()
    except psutil.NoSuchProcess:
        return None


def test_early_exit_raises():
    with (
        pytest.raises(RuntimeError, match="exited with code 3 before it was ready"),
        run_server([sys.executable, "-c", "exit(3)"], lambda: False),
    ):
        pass


def test_server_is_awaited_and_then_stopped(tmp_path):
    port = find_free_port()
    command = [sys.executable, "-m", "http.server", "--bind", HOST, str(port)]
    with run_server(command, lambda: is_listening(port), cwd=tmp_path) as server:
        assert is_listening(port)
    assert server.returncode is not None
    assert not is_listening(port)
