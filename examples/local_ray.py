import os
import site
import tempfile
from pathlib import Path
from unittest import mock

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # loopback only, on Linux too

import ray

# Unless this file is in its home folder, Ray asks the cloud metadata addresses where it runs.
home = tempfile.TemporaryDirectory()
Path(home.name, "ray_bootstrap_config.yaml").write_text("{}")


def local_ray():
    with mock.patch.dict(os.environ, HOME=home.name, PYTHONUSERBASE=site.getuserbase()):
        return ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
