"""Times one contender in this process, once it is warm, and prints the seconds an image takes."""

import sys
import time
from itertools import islice

import numpy as np

from benchmarks.speed import peers

BATCH = 100


def seconds_each(work, images):
    work()
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) / images


def network_of(contender):
    if contender == "keras":
        return peers.keras_network()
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


def train(contender, table, steps):
    """The paper's network on rotated copies, from a peer with its own pipeline."""
    if contender == "keras":
        network = peers.compiled(peers.keras_network())
        return time_fit(network, peers.keras_batches(table), int(steps), BATCH)
    import torch

    network, batches = peers.torch_network(), peers.torch_batches(table)
    optimiser = torch.optim.Adagrad(network.parameters(), 0.01)

    def work():
        for images, labels in islice(batches, int(steps)):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(images), labels).backward()
            optimiser.step()

    return seconds_each(work, int(steps) * BATCH)


def train_recipe(name, folder, batches, steps):
    """`model.fit` of a recipe, on the "real" pipeline or on the same batches, "ready"-made."""
    import radgalkeras as rg
    from radgalkeras.networks import NETWORKS

    recipe, records, steps = rg.RECIPES[name], rg.load_records(folder)["train"], int(steps)
    views = rg.fit_views(recipe.views, records)
    network = NETWORKS[recipe.network](len(records.classes), views.size, 1)
    recipe.compile(network, steps)
    dataset = rg.make_dataset(records, views, recipe.batch_size, steps=range(steps))
    if batches == "ready":
        dataset = dataset.cache()
        for _ in dataset:
            pass
        dataset = dataset.prefetch(2)
    return time_fit(network, dataset, steps, recipe.batch_size)


def predict(contender, array):
    """The better of two batch sizes, since the contenders differ in which suits them."""
    images = np.load(array)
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


def compiling(name, folder):
    """All of `train` but its imports, for two steps on a few sources: nearly all is set-up."""
    import radgalkeras as rg

    train, records = rg.train, rg.load_records(folder).sample(40)
    start = time.perf_counter()
    train(records, recipe=name, steps=2)
    return time.perf_counter() - start


def multiply():
    """The seconds for one floating-point operation in a large matrix product."""
    import tensorflow as tf

    matrix = tf.random.uniform((3000, 3000))
    return min(seconds_each(lambda: matrix @ matrix, 2 * 3000**3) for _ in range(3))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
