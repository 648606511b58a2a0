"""`fact ui`."""

import os
import signal
import socket
import subprocess
import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from fact_dagster.cli.command import FAILED, Commands, add_command
from fact_dagster.cli.terminal import tell
from fact_dagster.errors import InputError
from fact_dagster.settings import checked_environment

if TYPE_CHECKING:
    from fact_dagster.store.home import Home


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "ui", _ui, "Start Dagster's UI on a home.", "home")
    parser.add_argument("--port", type=int, default=3000, help="Default: 3000.")


def _ui(args: Namespace) -> int:
    from fact_dagster.defs.instance import dagster_home, open_instance
    from fact_dagster.store.home import Home

    checked_environment()
    home = Home.at(args.home)
    try:
        socket.create_server(("127.0.0.1", args.port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {args.port} cannot be used; choose another with --port") from error
    open_instance(home).dispose()
    env = {**os.environ, "FACT_HOME": str(home.path), "DAGSTER_HOME": str(dagster_home(home))}
    # Dagster would advise `dg dev`, which is not for those who typed `fact ui` to act on.
    command = [sys.executable, "-W", "ignore:Function `dev_command` is superseded"]
    command += ["-m", "dagster", "dev", "-m", "fact_dagster.definitions"]
    command += ["--host", "127.0.0.1", "--port", str(args.port), "--log-level", "warning"]
    tell(f"Dagster is starting at http://127.0.0.1:{args.port}, on {home.path}. Ctrl-C stops it.")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with _serving_the_report(home), subprocess.Popen(command, env=env) as dagster:
        try:
            return FAILED if dagster.wait() else 0
        except KeyboardInterrupt:
            dagster.terminate()
            dagster.wait()
            return 0


def _serving_the_report(home: "Home") -> AbstractContextManager[object]:
    """A browser follows no link from Dagster's pages to a file."""
    from fact_dagster.html_report.address import report_url
    from fact_dagster.html_report.server import report_server

    url = report_url(home)
    try:
        server = report_server(home)
    except InputError as error:
        tell(f"Warning: {error}")
        return nullcontext()
    tell(f"The report that it links to is at {url}")
    return server
