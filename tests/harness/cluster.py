import secrets

from harness.interpreter import Interpreter
from harness.sandbox import RAY_VERSION, free_port
from harness.waiting import wait_for

_START_HEAD = """
import inspect, os, time
import ray
from ray.cluster_utils import Cluster

# Newer versions set RAY_AUTH_MODE themselves, from an argument.
takes_auth = "enable_token_auth" in inspect.signature(Cluster).parameters
cluster = Cluster(enable_token_auth=token_auth) if takes_auth else Cluster()
nodes = {}

def add_node(**options):
    node = cluster.add_node(**options)
    nodes[node.node_id] = node
    return node.node_id
"""


def start_redis(sandbox):
    """Returns the options of a head whose GCS keeps its state there, and so can be restarted."""
    port = free_port()
    quiet = ["--save", "", "--logfile", "/dev/null"]
    sandbox.start("redis-server", "--port", port, "--bind", "127.0.0.1", *quiet)
    wait_for(lambda: sandbox.run("redis-cli", "-p", port, "ping"))
    sandbox.env["RAY_REDIS_ADDRESS"] = f"127.0.0.1:{port}"
    return {"gcs_server_port": free_port(), "redis_username": "", "redis_password": ""}


class Cluster:
    """A real Ray cluster in a sandbox, with a connected driver that `run` sends code to.

    `auth` is on by default where Ray's is. Other keywords go to Ray for the head node.
    """

    def __init__(self, sandbox, *, auth=None, dashboard=True, prefix=(), **head_options):
        self.sandbox = sandbox
        self.auth = RAY_VERSION >= (2, 59) if auth is None else auth
        if self.auth:
            token_file = sandbox.home / ".ray" / "auth_token"
            token_file.parent.mkdir(mode=0o700, exist_ok=True)
            token_file.touch(mode=0o600)
            token_file.write_text(sandbox.token or secrets.token_hex(32))
        # Ray's own clients need this; rayscope finds it out by itself.
        self.ray_env = {"RAY_AUTH_MODE": "token" if self.auth else "disabled"}
        self.driver = Interpreter(sandbox, prefix, env=self.ray_env)
        self.run(_START_HEAD, token_auth=self.auth)
        self.node_ids = []
        port = free_port()
        self.dashboard = f"http://127.0.0.1:{port}" if dashboard else None
        self.add_node(
            **{
                "num_cpus": 2,
                "include_dashboard": dashboard,
                "dashboard_port": port,
                **head_options,
            }
        )
        self.address = self.run("cluster.address")
        self.run("ray.init(address=cluster.address, namespace='main', log_to_driver=False); None")

    @property
    def token(self):
        return self.sandbox.token if self.auth else None

    def run(self, code, **variables):
        return self.driver.run(code, **variables)

    def add_node(self, **options):
        options = {
            "num_cpus": 1,
            "node_ip_address": f"127.0.0.{len(self.node_ids) + 1}",
            "object_store_memory": 200 << 20,
            "dashboard_agent_listen_port": free_port(),
            **options,
        }
        self.node_ids.append(self.run("add_node(**options)", options=options))
        return self.node_ids[-1]

    def pid(self, kind, node_id=None):
        """`kind` is Ray's name for the process: raylet, gcs_server, dashboard."""
        return self.run(
            "nodes[node_id].all_processes[kind][0].process.pid",
            node_id=node_id or self.node_ids[0],
            kind=kind,
        )

    def connect_driver(self, **init_options):
        """Another job."""
        driver = Interpreter(self.sandbox, env=self.ray_env)
        driver.run(
            "import ray; ray.init(address=address, log_to_driver=False, **options); None",
            address=self.address,
            options=init_options,
        )
        return driver

    def ray(self, *words, env=None, **options):
        """Runs Ray's own CLI."""
        return self.sandbox.run("ray", *words, env={**self.ray_env, **(env or {})}, **options)
