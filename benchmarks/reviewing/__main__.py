import click

from benchmarks.reviewing.cost import cost
from benchmarks.reviewing.labelling import labelling
from benchmarks.reviewing.neighbours import neighbours

click.Group(commands=[labelling, neighbours, cost], help="The figures of docs/review.md.")()
