"""The command line: python -m jsrdr.experiments {record,figures,reproduce}."""

import argparse
import io
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from jsrdr.experiments.paper.commands import (
    QUICK_TRIALS,
    STUDIES,
    USUAL_STUDIES,
    draw,
    record,
    reproduce,
)
from jsrdr.experiments.protocol import TRIALS


def build_parser() -> argparse.ArgumentParser:
    """Each command's options are the arguments of its function."""
    parser = argparse.ArgumentParser("python -m jsrdr.experiments")
    commands = parser.add_subparsers(required=True)
    recording = commands.add_parser("record", help="run whole studies; resumes if stopped")
    drawing = commands.add_parser("figures", help="draw the paper's and the manual's figures")
    reproducing = commands.add_parser("reproduce", help="execute the notebooks afresh")

    recording.set_defaults(run=record)
    studies = f"any of {', '.join(STUDIES)}; by default all but ar"
    recording.add_argument("studies", nargs="*", default=USUAL_STUDIES, help=studies)
    recording.add_argument(
        "--afresh", action="store_true", help="delete these studies' results first"
    )
    drawing.set_defaults(run=draw)
    drawing.add_argument("--figures", type=Path, default="figures", help="default: %(default)s")
    reproducing.set_defaults(run=reproduce)
    reproducing.add_argument(
        "--dataset",
        dest="names",
        metavar="NAME_OR_PATH",
        nargs="+",
        default=[],
        help="by default Yale B, and ORL in a full run; generated faces if neither can be had",
    )
    fresh = Path("runs", time.strftime("%Y-%m-%d_%H-%M-%S"))
    reproducing.add_argument("--output", type=Path, default=fresh, help="name an old one to resume")

    for command in recording, drawing:
        command.add_argument(
            "--results", type=Path, default="data/results", help="default: %(default)s"
        )
    for command, trials in (recording, TRIALS), (reproducing, QUICK_TRIALS):
        command.add_argument("--trials", type=int, default=trials, help="default: %(default)s")
        command.add_argument("--n-jobs", type=int, default=-1, help="default: one worker a core")
        command.add_argument("--scheduler", help="address of a Dask scheduler")
        command.add_argument(
            "--size", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"), help="resize"
        )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. A missing set, or an error in a notebook, ends it with a message."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Some consoles have no α or λ.
        sys.stdout.reconfigure(errors="replace")
    arguments = vars(build_parser().parse_args(argv))
    try:
        arguments.pop("run")(**arguments)
    except (ValueError, OSError) as error:
        raise SystemExit(
            "\n".join([f"Error: {error}", *getattr(error, "__notes__", [])])
        ) from error


if __name__ == "__main__":
    main()
