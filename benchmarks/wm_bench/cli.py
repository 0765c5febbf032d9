"""The `wm-bench` command."""

import atexit
import gc
import io
import pkgutil
import sys
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import tyro

from wm_bench.given.signals import stoppable

NAMES = "run audit settings report scores spectrum collect train evaluate speed play check_gpu"
"""Each is a file in `commands`, with a function of that name. The help lists them in this order."""
COMMANDS: dict[str, Callable[..., None]] = {
    name.replace("_", "-"): pkgutil.resolve_name(f"wm_bench.commands.{name}:{name}")
    for name in NAMES.split()
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Bad input ends in a short message and a non-zero exit."""
    # Nearly all objects live to the end, and searching them for garbage takes a quarter of a start.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    words = [*(sys.argv[1:] if arguments is None else arguments)]
    if words == ["--version"]:
        from wm_bench.runs import release

        print(f"wm-envs {release.PACKAGE}, gauntlet version {release.GAUNTLET}")
        return
    named = {word.replace("_", "-") for word in words}
    usual, warnings.formatwarning = warnings.formatwarning, _briefly
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # Its encoding may lack σ.
    try:
        with stoppable():
            tyro.extras.subcommand_cli_from_dict(
                {name: own if name in named else _listed(own) for name, own in COMMANDS.items()},
                prog="wm-bench",
                description="What does a world model keep, and what does that do to planning?\n\n"
                "wm-bench --version gives the versions of the package and of the gauntlet.",
                args=_data_first(words),
                config=(tyro.conf.FlagCreatePairsOff,),
            )
    except (ValueError, OSError, ModuleNotFoundError, FloatingPointError) as error:
        print(f"wm-bench: {error}", file=sys.stderr)
        sys.exit(2)
    except (MemoryError, RuntimeError) as error:
        # On a CPU, PyTorch has no class of error for it.
        if isinstance(error, RuntimeError) and "allocate" not in str(error):
            raise
        print(f"wm-bench: out of memory; try smaller settings. {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("wm-bench: interrupted", file=sys.stderr)
        sys.exit(130)
    finally:
        warnings.formatwarning = usual


def _listed(command: Callable[..., None]) -> Callable[[], None]:
    """A command that is not named is only listed. Reading the flags of all would be slow."""

    def listed() -> None: ...

    listed.__doc__ = command.__doc__
    return listed


def _data_first(arguments: list[str]) -> list[str]:
    """--observation and --action take several names, and would take a log that follows for one."""
    if arguments[:1] in (["spectrum"], ["train"]) and "".join(arguments[1:2]).startswith("-"):
        flag = ""
        for index, (before, word) in enumerate(pairwise(arguments), 1):
            flag = before if before.startswith("-") else flag
            is_further = flag.partition("=")[0] in ("--observation", "--action") and (
                before != flag or "=" in flag
            )
            if is_further and Path(word).expanduser().exists():
                return [arguments[0], word, *arguments[1:index], *arguments[index + 1 :]]
    return arguments


def _briefly(message: object, *where: object, **more: object) -> str:
    return f"warning: {message}\n"
