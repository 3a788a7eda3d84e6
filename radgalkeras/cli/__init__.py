"""The `radgalkeras` command. Nothing heavy is imported until a command runs."""

import click

from radgalkeras.cli.commands.build_records import build_records
from radgalkeras.cli.commands.catalogue import catalogue
from radgalkeras.cli.commands.demo import demo
from radgalkeras.cli.commands.evaluate import evaluate
from radgalkeras.cli.commands.export import export
from radgalkeras.cli.commands.inspect import inspect
from radgalkeras.cli.commands.predict import predict
from radgalkeras.cli.commands.reproduce import reproduce
from radgalkeras.cli.commands.review import review
from radgalkeras.cli.commands.train import train
from radgalkeras.cli.terminal import Commands


@click.group(
    cls=Commands,
    commands=[
        demo,
        catalogue,
        build_records,
        inspect,
        train,
        evaluate,
        predict,
        review,
        export,
        reproduce,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="radgalkeras")
def main() -> None:
    """Classify galaxies by shape. Start with: radgalkeras demo"""
