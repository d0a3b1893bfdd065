"""Starts two Ray nodes of one core each on loopback, and runs a command with their address."""

import os
import runpy
import site
import subprocess
import sys
from pathlib import Path

example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "local_ray.py"))
os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=example["home"].name)

import ray  # noqa: E402 (the example must set Ray up first)
from ray.cluster_utils import Cluster  # noqa: E402

# A head that `Cluster` starts reports to Ray's makers that its usage reports are off.
with example["local_ray"]() as head:
    ray.util.placement_group([{"CPU": 1}]).wait(60)  # takes one of the head's two cores
    cluster = Cluster()
    cluster.head_node = ray._private.worker.global_worker.node
    node = cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1")
    try:
        folder, *command = sys.argv[1:]
        address = head.address_info["gcs_address"]
        status = subprocess.run([*command, address], cwd=folder).returncode
    finally:
        cluster.remove_node(node, allow_graceful=False)
sys.exit(status)
