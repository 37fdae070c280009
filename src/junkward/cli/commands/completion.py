"""`completion`."""

from argparse import Namespace

import shtab

from junkward.cli.parser import build_parser


def print_script(options: Namespace) -> None:
    print(shtab.complete(build_parser(shtab.FILE), options.shell))
