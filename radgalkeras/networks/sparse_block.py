"""The first block of the paper's network, computed only where an image is not black.

A clipped radio image is nearly all zeros, and each pooling window that sees only those gives the
same output. So one empty window stands for them all, and the rest are one matrix product.
"""

from typing import NamedTuple


class Windows(NamedTuple):
    """The 2 x 2 pooling windows of a batch that see any light, after one that sees none.

    Attributes:
        cells: The padded images as cells of 2 x 2 pixels, `(cells, 4)`, after an empty one.
        ...
    """
