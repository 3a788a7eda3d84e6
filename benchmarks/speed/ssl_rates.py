"""Times the second paper's views and steps in this process, and prints the seconds each takes."""

import sys
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.speed.peers import read_rows
from benchmarks.speed.rates import seconds_each, time_fit

BATCH, RATIO, SOURCES = 16, 4, 1500


def pillow_view(picture, rng, crops, jitter, shift, size):
    """Section 3.2 as a Pillow chain, which is what torchvision runs on pictures."""
    from PIL import Image, ImageEnhance, ImageOps

    picture = picture.rotate(rng.uniform(0, 360), Image.BILINEAR)
    picture = ImageOps.mirror(picture) if rng.random() < 0.5 else picture
    side = rng.uniform(*crops)
    left, top = (picture.width - side) / 2 + rng.uniform(-shift, shift, 2) * side / size
    picture = picture.crop((left, top, left + side, top + side))
    for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        picture = change(picture).enhance(rng.uniform(1 - jitter, 1 + jitter))
    hue, *others = picture.convert("HSV").split()
    hue = Image.fromarray(np.asarray(hue) + np.uint8(int(255 * rng.uniform(-jitter, jitter)) % 256))
    picture = Image.merge("HSV", (hue, *others)).convert("RGB").resize((size, size), Image.BILINEAR)
    return np.asarray(picture, np.float32).transpose(2, 0, 1) / 255


def torch_loader(table, size):
    """Batches of labelled, weak and strong views, from a worker process on each core."""
    import torch
    from PIL import Image

    files = [Path(table).parent / row["file"] for row in read_rows(table)[:SOURCES]]

    class Batches(torch.utils.data.IterableDataset):
        def __iter__(self):
            rng = np.random.default_rng(torch.utils.data.get_worker_info().id)
            while True:
                pictures = [Image.open(file) for file in rng.choice(files, BATCH * (1 + RATIO))]
                weak = [pillow_view(each, rng, (160, 240), 0.2, 2, size) for each in pictures]
                strong = [pillow_view(p, rng, (160, 280), 0.4, 6, size) for p in pictures[BATCH:]]
                yield np.stack(weak[:BATCH]), np.stack(weak[BATCH:]), np.stack(strong)

    # Forked, since a local class cannot be pickled.
    workers = {"num_workers": torch.get_num_threads(), "multiprocessing_context": "fork"}
    return iter(torch.utils.data.DataLoader(Batches(), None, **workers))


def our_batches(folder, size, steps):
    from dataclasses import replace

    import radgalkeras as rg

    paper, sources = rg.choose_recipe("paper", 3), rg.load_records(folder)["train"][:SOURCES]
    recipe = replace(paper, views=replace(paper.views, size=size), ratio=RATIO)
    method = rg.SSL_METHODS["dta"]
    return recipe, rg.make_ssl_dataset(sources[:100], sources, recipe, method, range(steps))


def views(contender, source, steps):
    """The seconds for one 98-pixel view."""
    steps = int(steps)
    is_ours = contender == "ours"
    batches = iter(our_batches(source, 98, 2 * steps)[1]) if is_ours else torch_loader(source, 98)
    return seconds_each(
        lambda: sum(1 for _ in islice(batches, steps)), steps * BATCH * (1 + 2 * RATIO)
    )


def torch_strided():
    import torch
    from torch import nn

    class Radial(nn.Module):
        def forward(self, views):
            axis, root = torch.linspace(-1, 1, views.shape[-1]), views.sqrt()
            views = torch.cat([views, root, root * torch.hypot(axis[:, None], axis)], 1)
            return views.contiguous(memory_format=torch.channels_last)

    layers, depth = [Radial()], 9
    for filters, stride in ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (96, 2), (96, 1)):
        conv = nn.Conv2d(depth, filters, 3, stride, 1, bias=False)
        layers, depth = [*layers, conv, nn.ReLU(inplace=True), nn.BatchNorm2d(filters)], filters
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(depth, 5)
    return nn.Sequential(*layers, *head).to(memory_format=torch.channels_last)


def step(contender, source, batches, steps):
    """The seconds for one step of the strided network on 64-pixel views, "real" or "ready"-made."""
    steps = int(steps)
    if contender == "ours":
        import radgalkeras as rg

        recipe, dataset = our_batches(source, 64, steps)
        model = rg.SSL_METHODS["dta"](rg.strided_network(5, 64, 3), [20] * 5, SOURCES, steps)
        recipe.compile(model, steps)
        return time_fit(
            model, dataset.take(1).cache().repeat() if batches == "ready" else dataset, steps, 1
        )
    import torch
    from torch.nn.functional import cross_entropy

    loader, network = torch_loader(source, 64), torch_strided()
    if batches == "ready":
        loader = iter([next(loader)] * 2 * steps)
    averaged = torch.optim.swa_utils.AveragedModel(
        network, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.999), use_buffers=True
    )
    optimiser = torch.optim.SGD(network.parameters(), 0.001, 0.9, nesterov=True)

    def work():
        for labelled, weak, strong in islice(loader, steps):
            with torch.no_grad():  # As ours does; the reference code also takes their gradient.
                confidence, guesses = network(weak).softmax(1).max(1)
            logits = network(torch.cat([labelled, strong]))
            loss = cross_entropy(logits[:BATCH], torch.arange(BATCH) % 5)
            loss += (
                cross_entropy(logits[BATCH:], guesses, reduction="none") * (confidence >= 0.95)
            ).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            averaged.update_parameters(network)

    return seconds_each(work, steps)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
