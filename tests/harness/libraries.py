"""Stages workloads of Ray Data, Serve, Train and Tune."""

from harness.staging import Stage

# What only a cluster that uses the libraries, or their metrics, has rows of.
LIBRARY_RESOURCES = (
    *("datasets", "operators", "applications", "deployments", "replicas"),
    *("train_runs", "ranks", "trials", "metrics"),
)

PRELUDE = """
import json, urllib.error, urllib.request
import ray.data
from ray import serve, train, tune
from ray.data import ActorPoolStrategy
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

ray.data.DataContext.get_current().enable_progress_bars = False

def in_background(action):
    def run():
        try:
            action()
        except Exception as error:
            held.append(error)
    threading.Thread(target=run, daemon=True).start()

def deployment(**options):
    return serve.deployment(**{"ray_actor_options": {"num_cpus": 0}, **options})

def deploy(app, name, wait=True):
    serve.start(proxy_location="Disabled")
    target = serve.RunTarget(app, name=name, route_prefix="/" + name)
    return serve.run_many([target], wait_for_applications_running=wait,
                          wait_for_ingress_deployment_creation=wait)[0]

def trainer(name, loop, workers=2, **config):
    return DataParallelTrainer(
        loop, scaling_config=train.ScalingConfig(num_workers=workers),
        run_config=train.RunConfig(name=name, storage_path=tempfile.mkdtemp(), **config))

def tuner(name, trial, space, **config):
    return tune.Tuner(
        trial, param_space=space, tune_config=tune.TuneConfig(**config),
        run_config=tune.RunConfig(name=name, storage_path=tempfile.mkdtemp(), verbose=0))

def own_rank():
    return train.get_context().get_world_rank()

def read_for_ever(port):
    socket.create_connection(("127.0.0.1", port)).recv(1)

def named(dataset, name):
    dataset.set_name(name)
    return dataset
"""


def library_stage(cluster):
    stage = Stage(cluster)
    cluster.run(PRELUDE)
    return stage
