"""The ``dsmt`` command."""

import logging
import os
import pkgutil
import sys
from importlib import import_module

import click

import dsmt.cli
from dsmt.cli.interrupts import stopping_on_signals
from dsmt.core.errors import DsmtError
from dsmt.core.progress import log
from dsmt.core.shell import use_utf8


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="dsmt")
@click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")
def command(quiet: bool) -> None:
    """Discriminative phrase-based machine translation. Try: dsmt demo"""
    log.handlers[:] = [logging.StreamHandler()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.propagate = False


for module in pkgutil.iter_modules(dsmt.cli.__path__):
    for subcommand in getattr(import_module(f"dsmt.cli.{module.name}"), "COMMANDS", ()):
        command.add_command(subcommand)


def main() -> None:
    # Our threads use the cores; a linear algebra library's would only contend with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    use_utf8(sys.stdout)
    use_utf8(sys.stderr)
    try:
        with stopping_on_signals():
            command()
    except DsmtError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Try a smaller beam, fewer --jobs or less text.")
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{place}.")
