"""Times one contender in this process, once it is warm, and prints the seconds an image takes."""

import sys
import time

import numpy as np

from benchmarks import peers

BATCH = 100


def seconds_each(work, images):
    work()
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) / images


def ready_made(count):
    """Dense noise, so that nothing is gained from clipped sky."""
    rng = np.random.default_rng(0)
    return rng.random((count, 150, 150, 1), np.float32), np.eye(2, dtype="f")[np.arange(count) % 2]


def network_of(contender):
    if contender == "keras":
        return peers.keras_network()
    if contender == "late":
        import tensorflow  # noqa: F401
    import radgalkeras

    return radgalkeras.paper_network()


def time_fit(network, batches, steps, batch_size):
    """The mean time between steps, leaving out the first few, which trace and fill caches."""
    import keras

    ends = []
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: ends.append(time.perf_counter())
    )
    network.fit(batches, steps_per_epoch=steps, callbacks=[clock], verbose=0, shuffle=False)
    return np.diff(ends[steps // 5 :]).mean() / batch_size


def train(contender, steps):
    images, labels = ready_made(BATCH)
    if contender != "torch":
        network = peers.compiled(network_of(contender))
        import tensorflow as tf

        return time_fit(
            network, tf.data.Dataset.from_tensors((images, labels)).repeat(), int(steps), BATCH
        )
    import torch

    network = peers.torch_network()
    optimiser = torch.optim.Adagrad(network.parameters(), 0.01)
    images, labels = torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels)

    def work():
        for _ in range(int(steps)):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(images), labels).backward()
            optimiser.step()

    return seconds_each(work, int(steps) * BATCH)


def train_recipe(name, folder, batches, steps):
    """`model.fit` of a recipe, on the "real" pipeline or on one of its batches, "ready"-made."""
    import radgalkeras as rg
    from radgalkeras.recipes import NETWORKS

    recipe, records, steps = rg.RECIPES[name], rg.load_records(folder)["train"], int(steps)
    views = rg.fit_views(recipe.views, records)
    network = NETWORKS[recipe.network](len(records.classes), views.size, 1)
    recipe.compile(network, steps)
    dataset = rg.make_dataset(records, views, recipe.batch_size, steps=range(steps))
    if batches == "ready":
        dataset = dataset.from_tensors(next(iter(dataset))).repeat()
    return time_fit(network, dataset, steps, recipe.batch_size)


def predict(contender):
    """The better of two batch sizes, since the contenders differ in which suits them."""
    images, _ = ready_made(1000)
    if contender != "torch":
        network = network_of(contender)

        def work(batch):
            network.predict(images, batch_size=batch, verbose=0)
    else:
        import torch

        network = peers.torch_network().eval()

        @torch.inference_mode()
        def work(batch):
            for part in torch.from_numpy(images).permute(0, 3, 1, 2).split(batch):
                network(part).softmax(1)

    return min(seconds_each(lambda n=batch: work(n), len(images)) for batch in (32, BATCH))


def multiply():
    """The seconds for one floating-point operation in a large matrix product."""
    import tensorflow as tf

    matrix = tf.random.uniform((3000, 3000))
    return min(seconds_each(lambda: matrix @ matrix, 2 * 3000**3) for _ in range(3))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
