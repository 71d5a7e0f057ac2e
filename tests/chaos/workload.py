"""A workload whose task count is known, and what must hold after a fault has hit it."""

import os
import random

from harness import may_lag, wait_for

SEED = int(os.environ.get("CHAOS_SEED", "1"))
TASKS = 3000
# The store's page cache may fill meanwhile.
MEMORY_ALLOWANCE = 48e6
DESCRIPTOR_ALLOWANCE = 10

CODE = """
import concurrent.futures, time
import ray

@ray.remote(num_cpus=1, max_retries=-1)
def square(number):
    time.sleep(0.002)
    return number * number

def add_squares(name, count):
    total = 0
    for start in range(0, count, 100):
        total += sum(ray.get([square.options(name=name).remote(n) for n in range(start, start + 100)]))
    return total

background = concurrent.futures.ThreadPoolExecutor(1)
"""


class Workload:
    """`ask` takes the CLI's words and returns its JSON."""

    def __init__(self, driver, ask, name):
        self.driver, self.ask, self.name = driver, ask, name
        self.random = random.Random(f"{SEED} {name}")
        driver.run(
            "result = background.submit(add_squares, name, count); None", name=name, count=TASKS
        )

    def counts(self):
        answer = self.ask("api", f"tasks/summary?name={self.name}")
        return answer["summary"]["state_counts"], answer["lost"]

    def wait_for_a_seeded_moment(self):
        enough = self.random.randrange(1, TASKS // 3)
        wait_for(lambda: self.counts()[0].get("FINISHED", 0) >= enough)

    def wait_for_its_result(self):
        assert self.driver.run("result.result(200)") == sum(n * n for n in range(TASKS))

    def check(self, attempts_may_fail=False, losses=()):
        self.wait_for_its_result()

        def exact():
            states, lost = self.counts()
            if attempts_may_fail:
                states.pop("FAILED", None)
            assert states.get("FINISHED", 0) <= TASKS, (states, lost)
            with may_lag():
                assert states == {"FINISHED": TASKS}, (states, lost)
                assert lost.keys() <= set(losses), lost
            return True

        wait_for(exact, interval=0.3)


def levels(process):
    return process.memory_info().rss, process.num_fds()


def wait_until_back_at(level, process):
    @may_lag()
    def is_back():
        memory, descriptors = levels(process)
        assert memory <= level[0] + MEMORY_ALLOWANCE, (process, level, memory)
        assert descriptors <= level[1] + DESCRIPTOR_ALLOWANCE, (process, level, descriptors)
        return True

    wait_for(is_back)
