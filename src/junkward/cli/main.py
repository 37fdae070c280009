"""Parse the arguments, run the command, and map errors to a message and an exit status."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from junkward.cli.parser import build_parser
from junkward.util.errors import JunkwardError


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    # Nothing multiplies dense matrices, and idle BLAS threads cost start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if options.home:
        os.environ["JUNKWARD_HOME"] = options.home
    gc.set_threshold(20_000)  # imports and batches allocate many objects, and hardly any cycles
    from junkward.cli import output

    output.configure_streams()
    module_name, _, function_name = options.handler.partition(":")
    try:
        module = import_module(f"junkward.cli.commands.{module_name}")
        exit_status = getattr(module, function_name)(options)
        sys.stdout.flush()
    except JunkwardError as error:
        output.print_error(str(error))
        return error.exit_status
    except BrokenPipeError:  # the reader, such as `head`, has exited
        output.discard_stream(sys.stdout)
        return 0
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        remediation = "Check the path, its permissions and the disk's free space."
        output.print_error(f"{prefix}{error.strerror or error}. {remediation}")
        return 1
    except (KeyboardInterrupt, EOFError):
        output.print_error("Interrupted.")
        return 1
    return int(exit_status or 0)
