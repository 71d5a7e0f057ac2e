"""A job that hangs for ever. docs/walkthrough.md finds out why."""

import ray


@ray.remote(num_cpus=1)
class Model:
    def predict(self, batch: int) -> int:
        return batch * 2


@ray.remote(num_cpus=1)
def save(result: int) -> int:
    return result


def main() -> None:
    ray.init(address="local", num_cpus=2, object_store_memory=200 << 20)
    cpus = int(ray.cluster_resources()["CPU"])
    models = [Model.options(name=f"model-{index}").remote() for index in range(cpus)]
    results = ray.get([model.predict.remote(batch) for batch, model in enumerate(models)])
    print("Predicted. Saving the results...", flush=True)
    ray.get([save.remote(result) for result in results])
    print("Done.")


if __name__ == "__main__":
    main()
