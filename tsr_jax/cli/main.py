"""tsr reads traffic signs and road markings.

Usage: tsr COMMAND [FLAGS]
{commands}

Example:
  tsr detect drive.mp4
  tsr survey scan.csv --out=report

`tsr COMMAND --help` lists a command's flags.
"""

import errno
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from absl import flags

from tsr_jax.errors import TsrError

# A command is a module with a docstring, `define_flags` and `run`. It imports JAX only in `run`.
COMMANDS = """train evaluate predict detect harvest adapt compare synth names refine tune prepare
    survey review simulate""".split()
_HELP = {"-h", "-help", "--help", "--helpshort", "--helpfull"}
_REMEDIES: dict[int | None, str] = {
    errno.EROFS: "choose a place that you can write to",
    errno.ENOMEM: "allow more memory",
    **dict.fromkeys((errno.EACCES, errno.EPERM), "change its permissions, or choose another place"),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "make room on its disk"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit code. A user's mistake is one line."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return _dispatch(*arguments)
    except flags.Error as error:
        print(f"tsr: {str(error).rstrip('.?')}; see `tsr {arguments[0]} --help`.", file=sys.stderr)
        return 2
    except TsrError as error:
        print(f"tsr: {error}", file=sys.stderr)
        return error.exit_code
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, MemoryError, RuntimeError) as error:
        if (message := _machine_fault(error)) is None:
            raise
        print(f"tsr: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("tsr: Interrupted.", file=sys.stderr)
        return 130


def _machine_fault(error: Exception) -> str | None:
    """One line, if the disk or the memory is at fault and not the code."""
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
        return "Out of memory; allow more, or give smaller inputs or a smaller --batch_size."
    if not isinstance(error, OSError):
        return None
    if not error.strerror:
        return str(error)
    remedy = _REMEDIES.get(error.errno, "check the path")
    return f"{error.filename or 'A file'}: {error.strerror}; {remedy}."


def _dispatch(name: str = "--help", *arguments: str) -> int:
    if name in _HELP or name == "help":
        lines = [f"  {each:9} {str(_command(each).__doc__).splitlines()[0]}" for each in COMMANDS]
        print(__doc__.format(commands="\n".join(lines)), end="")
        return 0
    if name == "--version":
        from importlib.metadata import version

        print(version("tsr_jax"))
        return 0
    if name not in COMMANDS:
        raise TsrError(f"There is no command {name}; choose from {', '.join(COMMANDS)}.")
    command = _command(name)
    values = flags.FlagValues()
    values.set_gnu_getopt()
    command.define_flags(values)
    if _HELP.intersection(arguments):
        print(command.__doc__)
        print(_describe(values, command, everything="--helpfull" in arguments))
        return 0
    paths = values(["tsr", *arguments])[1:]
    if paths and not getattr(command, "TAKES_PATHS", False):
        raise flags.Error(f"Unexpected argument {paths[0]}")
    _log_to_stderr()
    return int(command.run(values, *paths))


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"tsr_jax.cli.{name}")


def _describe(values: flags.FlagValues, command: ModuleType, *, everything: bool) -> str:
    lines = ["Flags:"]
    for name in values if everything else getattr(command, "MAIN_FLAGS", values):
        flag = values[name]
        default = f" Default: {flag.default}." if flag.default else ""
        if flag.help:
            lines.append(f"  --{name:17} {flag.help}{default}")
    return "\n".join(lines)


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), sys.stderr)


def _log_to_stderr() -> None:
    ours = logging.getLogger("tsr_jax")
    ours.handlers, ours.propagate = [_AboveTheBar()], False
    ours.setLevel(logging.INFO)
    # Orbax and TFDS log routine events as warnings, and log the errors that they also raise.
    logging.getLogger("absl").disabled = True
    # When several of a save's writes fail, Orbax raises one error, and asyncio logs the others.
    logging.getLogger("asyncio").disabled = True
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # Pillow's; we have our own.
    sys.unraisablehook = _report_unless_abandoned
    flags.FLAGS.mark_as_parsed()


def _report_unless_abandoned(unraisable: "sys.UnraisableHookArgs") -> None:
    """After a failed save or restore, each write or read that Orbax gave up on complains."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)
