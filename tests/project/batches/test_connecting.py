"""Reaching a scheduler, on this machine alone, in each way that Dask's own client can."""

import asyncio
import socket

import pytest

from treebrush.algorithms.data.errors import InputError
from treebrush.project.batches.applying import connected

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 1, "processes": False}


def add_on(address):
    with connected(address) as client:
        return client.submit(sum, (1, 2)).result()


def test_from_a_running_event_loop_as_in_a_notebook(tmp_path):
    async def cell():
        return add_on(cluster.scheduler_address)

    with distributed.LocalCluster(protocol="tcp", local_directory=str(tmp_path), **LOCAL) as cluster:
        assert asyncio.run(cell()) == 3


def test_tls_takes_its_certificates_from_dasks_configuration(tmp_path):
    pytest.importorskip("cryptography")
    security = distributed.Security.temporary()
    client = {"cert": security.tls_client_cert, "key": security.tls_client_key}
    with (
        distributed.LocalCluster(protocol="tls", security=security, local_directory=str(tmp_path), **LOCAL) as cluster,
        dask.config.set({"distributed.comm.tls.ca-file": security.tls_ca_file, "distributed.comm.tls.client": client}),
    ):
        assert add_on(cluster.scheduler_address) == 3


def test_tls_without_certificates_says_so():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="needs certificates"):
            add_on(f"tls://127.0.0.1:{silent.getsockname()[1]}")
