"""The commands that look inside a model, and that compare models."""

from typing import Any

import click

from dsmt.cli import options


@click.command()
@click.argument("file", metavar="FILE.toml")
@click.option(
    "-o", "--output", metavar="DIR", help="For the results.  [default: results/NAME beside FILE]"
)
@click.option("--quick", is_flag=True, help="Run the quick size, on the toy corpus.")
@click.option("--task", "tasks", multiple=True, metavar="NAME", help="Run only this task.")
@click.option("--system", "systems", multiple=True, metavar="NAME", help="Run only this system.")
@click.option("--seed", "seeds", multiple=True, type=int, metavar="N", help="Run only this seed.")
@click.option("--report-only", is_flag=True, help="Run nothing, and report what is finished.")
@click.option("--keep-models", is_flag=True, help="Keep each new run's model in DIR/models.")
@click.option("--work", metavar="DIR", help="Where finished stages are kept.  [default: DIR/work]")
@options.jobs
def experiment(**arguments: Any) -> None:
    """Train and compare a grid of tasks, systems and seeds.

    The same command again resumes where it stopped. --task, --system and --seed may be repeated.
    """
    from dsmt.api.experiment import experiment

    click.echo(experiment(**arguments))


COMMANDS = [experiment]
