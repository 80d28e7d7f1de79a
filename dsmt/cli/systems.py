"""The commands that make and use a model."""

import json
from typing import Any

import click

import dsmt
from dsmt.cli import options


@click.command()
@options.jobs
@options.seed
def demo(**arguments: Any) -> None:
    """Train and test a system on a synthetic toy language."""
    click.echo(dsmt.demo(**arguments))


@click.command()
@options.output("MODEL", "The folder to save the model in.")
@options.dev_set
@click.option("--recipe", default="default", show_default=True, metavar="NAME|FILE.toml")
@options.settings
@options.bitext
@click.option("--alignments", metavar="FILE", help="Your own word links, as i-j.")
@click.option("--monolingual", metavar="FILE", help="More target text for the language models.")
@click.option(
    "--work", metavar="DIR", help="Where finished stages are kept.  [default: MODEL.work]"
)
@options.jobs
@options.seed
def train(**arguments: Any) -> None:
    """Train a system on parallel text.

    Give two files with a sentence on each line, or one file of pairs (TSV, CSV, TMX, ...).
    The same command again resumes where it stopped.
    """
    dsmt.train(**arguments)


@click.command()
@click.argument("model")
@click.option(
    "-i", "--input", "text", default="-", metavar="FILE", help="[default: standard input]"
)
@options.output("FILE", "[default: standard output]", default="-")
@click.option("--beam", type=int, metavar="N", help="Hypotheses popped for each stack.")
@click.option("--kbest", type=int, metavar="K", help="Write K-best lists in Moses' format.")
@click.option("--scores", is_flag=True, help="Write the model score and a tab first.")
@click.option("--links", is_flag=True, help="Write a tab and the word links last.")
@click.option(
    "--unknown",
    type=click.Choice(["copy", "mark", "drop"]),
    default="copy",
    show_default=True,
    help="What to do with unknown words.",
)
@options.jobs
@options.encoding
@options.overwrite
def translate(**arguments: Any) -> None:
    """Translate text, one line out for each line in."""
    dsmt.translate(**arguments)


@click.command()
@click.argument("model")
@click.option(
    "--top",
    type=click.IntRange(0),
    default=3,
    show_default=True,
    metavar="N",
    help="Features to show for each template.",
)
@options.as_json
def inspect(model: str, top: int, as_json: bool) -> None:
    """Show a model's sizes, weights and strongest features."""
    summary = dsmt.inspect(model, top=top)
    click.echo(json.dumps(summary.to_json(), indent=1, ensure_ascii=False) if as_json else summary)


@click.command("import")
@click.argument("ini", metavar="moses.ini")
@options.output("MODEL", "The folder to save the model in.")
@options.encoding
@options.jobs
def import_(**arguments: Any) -> None:
    """Turn a phrase-based Moses system into a model."""
    dsmt.import_moses(**arguments)


@click.command()
@click.argument("model")
@options.output("DIR", "A new folder for moses.ini and its files.")
@options.jobs
def export(**arguments: Any) -> None:
    """Write a model's dense system for Moses."""
    dsmt.export_moses(**arguments)


COMMANDS = [demo, train, translate, inspect, import_, export]
