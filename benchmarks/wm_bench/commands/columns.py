"""The flags that say how a log is read, for the commands that read one."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

import tyro

from wm_bench.commands.flags import Repeated, joined


@dataclass(frozen=True)
class Reading:
    """How the log is read. A log in doubt is refused, with the flag that it needs."""

    observation: Repeated = ()
    """The column of frames, or the columns of vectors; by default the frames, or else what has a
    usual name. A pattern such as 'q*' stands for several."""
    action: Repeated = ()
    """The columns of actions, in any units, or none; by default what has a usual name."""
    episode: str | None = None
    """The column of ids or flags that marks episodes, or none for one long recording."""
    episode_rows: int | None = None
    """The rows of each episode, if no column marks them."""
    envs: int | None = None
    """How many envs wrote their rows in turn, if no column tells them apart."""
    done: Literal["first", "last", "before-last"] | None = None
    """Which row of an episode is marked as its end: first as in CleanRL, or before-last as in
    Gymnasium's vector envs. By default the last."""
    logged: Literal["before", "after"] | None = None
    """Whether a row's observation is from before its action or after it; by default before,
    unless the layout says otherwise."""
    step: str | None = None
    """The column that orders the rows, or none to keep the file's order."""
    padding: str | None = None
    """The mask or the lengths that mark padding, fill for like rows at episodes' ends, or none."""
    time_axis: Literal[0, 1] | None = None
    """The axis of stacked arrays that counts steps."""
    discrete: str | None = None
    """The actions whose whole numbers are labels, with commas between them, or none."""
    jumps: Literal["keep"] | None = None
    """Read the log although its observations jump within episodes."""

    def keywords(self) -> dict[str, Any]:
        return joined(asdict(self), "observation", "action")


Flags = Annotated[Reading, tyro.conf.arg(name="")]
USUAL = Reading()


@contextmanager
def advising() -> Iterator[None]:
    """Where a table's columns must be named, show the user's own command with the flags added."""
    from wm_envs.datasets.choice import UnnamedColumns

    try:
        yield
    except UnnamedColumns as error:
        if sys.argv[1:2] not in (["spectrum"], ["train"], ["run"], ["audit"]):
            raise  # It was called from Python.
        raise ValueError(error.advice(shlex.join(["wm-bench", *sys.argv[1:]]))) from None


def with_dataset(flags: dict[str, Any], reading: dict[str, Any]) -> dict[str, Any]:
    """As a function's arguments, with the dataset open. It says what was read."""
    from wm_bench.given import user_data

    with advising():
        dataset = user_data.opened(flags["data"], **reading)
    if dataset is not None:
        print(*dataset.describe(), sep="\n", file=sys.stderr)
    return {name: own for name, own in flags.items() if name != "reading"} | {"data": dataset}
