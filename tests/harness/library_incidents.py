"""Incidents in Ray's libraries, each with the finding that must name it."""

from dataclasses import dataclass


@dataclass
class Case:
    code: str
    texts: list[str]  # the first is in the summary, and tells it from the other cases
    workload: str
    remedy: str = ""


# Each of these is all that the cluster has of a resource.
RESOURCES = {"pool_seat": 1, "trial_seat": 2, "replica_seat": 1}

DATA = {
    "a map raises": Case(
        "dataset-failed",
        ["$broken", "Map($parse)", "KeyError: 'shard 7'", "in $parse"],
        """
        def $parse(row):
            if row["id"] == 7:
                raise KeyError("shard 7")
            return row

        rows = ray.data.range(20, override_num_blocks=2).map($parse)
        in_background(named(rows, "$broken").materialize)
        """,
    ),
    "a map hangs": Case(
        "dataset-stalled",
        ["$stalled", "MapBatches($fetch)", "read_for_ever", "socket"],
        """
        def $fetch(batch):
            if 9 in batch["id"]:
                read_for_ever(port)
            return batch

        rows = ray.data.range(10, override_num_blocks=2).map_batches($fetch)
        in_background(named(rows, "$stalled").materialize)
        """,
    ),
    "a pool starves its input": Case(
        "dataset-starved",
        ["pool of operator MapBatches($Embed)", "MapBatches($decode)", "pool_seat"],
        """
        class $Embed:
            def __call__(self, batch):
                return batch

        def $decode(batch):
            return batch

        rows = ray.data.range(4, override_num_blocks=2).map_batches($decode, resources={"pool_seat": 1})
        rows = rows.map_batches($Embed, compute=ActorPoolStrategy(size=1), num_cpus=0.1,
                                resources={"pool_seat": 1})
        rows.context.wait_for_min_actors_s = 600
        in_background(rows.materialize)
        """,
        "ActorPoolStrategy",
    ),
}

SERVE = {
    "a constructor raises": Case(
        "deploy-failed",
        ["$Ranker", "FileNotFoundError", "in __init__"],
        """
        @deployment(max_constructor_retry_count=2)
        class $Ranker:
            def __init__(self):
                open("/nowhere/ranker.bin")

        deploy($Ranker.bind(), "ranker", wait=False)
        """,
    ),
    "a constructor hangs": Case(
        "constructor-hangs",
        ["$Loader", "read_for_ever", "socket"],
        """
        @deployment()
        class $Loader:
            def __init__(self, port):
                read_for_ever(port)

        deploy($Loader.bind(port), "loader", wait=False)
        """,
    ),
    "health checks fail": Case(
        "health-check-failing",
        ["$Sick", "ConnectionError: the database is gone", "check_health"],
        """
        @deployment(health_check_period_s=8)
        class $Sick:
            checks = 0

            def check_health(self):
                self.checks += 1
                if self.checks > 1:
                    raise ConnectionError("the database is gone")

        deploy($Sick.bind(), "sick", wait=False)
        """,
    ),
    "a queue grows behind a caller": Case(
        "request-queue",
        ["$Translate", "1 replica with max_ongoing_requests=1", "$Gateway"],
        """
        @deployment(max_ongoing_requests=1)
        class $Translate:
            async def __call__(self):
                await asyncio.sleep(2)

        @deployment()
        class $Gateway:
            def __init__(self, translate):
                self.translate = translate

            async def __call__(self):
                await self.translate.remote()

        gateway = deploy($Gateway.bind($Translate.bind()), "translate")
        every(0.5, lambda: held.append(gateway.remote()))
        """,
        "num_replicas of deployment $Translate",
    ),
    "a replica is wedged": Case(
        "replica-wedged",
        ["$Lookup", "read_for_ever", "socket"],
        """
        @deployment()
        class $Lookup:
            async def __call__(self, port):
                if port:
                    read_for_ever(port)

        lookup = deploy($Lookup.bind(), "lookup")
        lookup.remote(0).result()
        held.append(lookup.remote(port))
        """,
    ),
    "errors start in a callee": Case(
        "request-errors",
        [
            "requests to deployment $Score fail with ValueError",
            "in __call__",
            "$Front fail with it",
        ],
        """
        @deployment()
        class $Score:
            def __call__(self, n):
                if n % 5 == 0:
                    raise ValueError(f"no features for {n}")

        @deployment()
        class $Front:
            def __init__(self, score):
                self.score, self.n = score, 0

            async def __call__(self):
                self.n += 1
                await self.score.remote(self.n)

        front = deploy($Front.bind($Score.bind()), "shop")
        every(0.3, lambda: held.append(front.remote()))
        """,
    ),
    "a busy replica holds what a task needs": Case(
        "resources-held",
        ["deployment $Model", "$evaluate", "requests/s"],
        """
        @deployment(ray_actor_options={"num_cpus": 0, "resources": {"replica_seat": 1}})
        class $Model:
            async def __call__(self):
                time.sleep(0.2)

        @actor(resources={"replica_seat": 1})
        def $evaluate():
            pass

        model = deploy($Model.bind(), "model")
        every(0.2, lambda: model.remote().result())
        held.append($evaluate.remote())
        """,
        "ray_actor_options",
    ),
}

TRAIN = {
    "a rank skips its report": Case(
        "peers-waiting",
        ["Rank 0 of $skipping waits in report for rank 1 of $skipping", "read_for_ever", "socket"],
        """
        def skip():
            read_for_ever(port) if own_rank() == 1 else train.report({"loss": 1})

        in_background(trainer("$skipping", skip).fit)
        """,
    ),
    "one rank fails, and another follows": Case(
        "train-failed",
        ["$diverging", "Rank 1 failed first: FloatingPointError: the loss is nan", "in diverge"],
        """
        def diverge():
            train.report({"loss": 1})
            if own_rank() == 1:
                raise FloatingPointError("the loss is nan")
            time.sleep(0.3)
            raise ConnectionResetError("the peer is gone")

        in_background(trainer("$diverging", diverge).fit)
        """,
    ),
    "a run keeps restarting": Case(
        "train-restart-loop",
        ["$looping", "MemoryError: no room for the batch"],
        """
        def run_out(attempts=tempfile.mkdtemp()):
            tempfile.mkstemp(dir=attempts)
            # The third attempt lasts, so that the loop stops taking the other cases' CPU time.
            while len(os.listdir(attempts)) > 2:
                train.report({"loss": 1})
                time.sleep(2)
            raise MemoryError("no room for the batch")

        config = train.FailureConfig(max_failures=-1)
        in_background(trainer("$looping", run_out, workers=1, failure_config=config).fit)
        """,
    ),
    "one rank is always the slowest": Case(
        "slow-rank",
        ["Rank 1 of $uneven is always the slowest"],
        """
        def lag():
            while True:
                time.sleep(1.5 if own_rank() == 1 else 0.2)
                train.report({"loss": 1})

        in_background(trainer("$uneven", lag).fit)
        """,
    ),
    "the only rank is stuck": Case(
        "train-stalled",
        ["$lonely", "read_for_ever"],
        """
        def get_stuck():
            train.report({"loss": 1})
            read_for_ever(port)

        in_background(trainer("$lonely", get_stuck, workers=1).fit)
        """,
    ),
}

TUNE = {
    "trials fail with one parameter": Case(
        "trials-failed",
        ["2 trials of experiment $sweep", "OverflowError: diverged", "All of them have rate=10"],
        """
        def overflow(config):
            tune.report({"loss": 1})
            if config["rate"] == 10:
                raise OverflowError("diverged")

        space = {"rate": tune.grid_search([1, 10]), "depth": tune.grid_search([2, 3])}
        tuner("$sweep", overflow, space).fit()
        """,
    ),
    "trials hold what their datasets need": Case(
        "dataset-starved",
        ["trials of experiment $greedy", "trial_seat"],
        """
        def read_rows(config, arrivals=tempfile.mkdtemp()):
            tempfile.mkstemp(dir=arrivals)
            while len(os.listdir(arrivals)) < 2:
                time.sleep(0.1)
            ray.data.range(4).map(lambda row: row, resources={"trial_seat": 1}).take_all()

        greedy = tune.with_resources(read_rows, {"trial_seat": 1})
        in_background(tuner("$greedy", greedy, {"rate": tune.grid_search([1, 2])}).fit)
        """,
        "max_concurrent_trials",
    ),
}

CASES = {**DATA, **TRAIN, **TUNE, **SERVE}
