"""The frames of a video, found by their times in seconds."""

import math
import mmap
import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from wm_envs.extras import require

LEAP = 2.0
"""Seconds ahead, beyond which seeking beats decoding on."""


class Video:
    """It decodes on from the last frame that it gave, so reading in parts costs nothing more."""

    def __init__(self, path: Path) -> None:
        self.path, self._av = path, require("av", "data")
        self._decoded: Iterator[Any] = iter(())
        self._near: list[Any] = []
        """The last three frames. A part starts with the last frame of the one before."""
        # A frame's own would set up its tables anew each time.
        self._converter = self._av.video.reformatter.VideoReformatter()
        with self._reading():
            self._file = self._av.open(str(path.resolve()))
            # PyAV's objects form a cycle, which would keep a decoder's memory until a collection.
            weakref.finalize(self, self._file.close)
            self._stream = stream = self._file.streams.video[0]
            if stream.codec_context is None:
                raise NotImplementedError
            # The length in the header may count frames that were cut off.
            self._file.seek(self._file.duration or 0)
            shown = (own.pts for own in self._file.demux(stream) if not own.is_discard)
            last = sorted(pts for pts in shown if pts is not None)[-1]
        self.rate = float(stream.average_rate or stream.base_rate)
        self.is_even = stream.base_rate == stream.average_rate
        self.start = float((stream.start_time or 0) * stream.time_base)
        self.stop = float(last * stream.time_base) + 1 / self.rate

    def frames(self, times: np.ndarray, tolerance: float) -> Iterator[np.ndarray]:
        """The nearest frame to each of `times`, as uint8 (height, width, 3)."""
        with self._reading():
            for time in times.tolist():
                frame = self._nearest(time, tolerance)
                yield self._converter.reformat(frame, format="rgb24").to_ndarray()

    def _nearest(self, time: float, tolerance: float) -> Any:
        if not (self._near and self._near[0].time <= time < self._near[-1].time + LEAP):
            self._seek(time)
        while self._near[-1].time < time and (frame := next(self._decoded, None)):
            self._near = [*self._near[-2:], frame]
        frame = min(self._near, key=lambda near: abs(near.time - time))
        if abs(frame.time - time) > tolerance:
            raise ValueError(
                f"{self.path} has no frame at {time:.3f} s (the nearest is at {frame.time:.3f} s): "
                "it is truncated, or does not go with the data"
            )
        return frame

    def _seek(self, time: float, margin: float = 0.0) -> None:
        """To a frame that is no later than `time`, or else to the first."""
        target = max(0.0, time - margin)
        self._file.seek(math.floor(target / self._stream.time_base), stream=self._stream)
        self._decoded = self._file.decode(self._stream)
        self._near = list(islice(self._decoded, 1))
        # Where frames are stored out of order, a seek can land past its target.
        if target and not (self._near and self._near[0].time <= time):
            self._seek(time, max(2 * margin, 0.25))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except NotImplementedError:  # Also FFmpeg's, whose own AV1 decoder needs a GPU.
            raise ValueError(
                f"{self.path} has the codec {_codec(self.path)}, which this build of PyAV cannot "
                "decode; install one that can, or encode the video as H.264"
            ) from None
        except (self._av.FFmpegError, IndexError) as error:
            self._near = []
            cause = "it has no frames" if isinstance(error, IndexError) else error
            raise ValueError(f"{self.path} is truncated or damaged: {cause}") from None


def _codec(path: Path) -> str:
    """From an MP4's description of its video track. PyAV names only the codecs that it has."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = re.search(rb"vmhd.{,256}?stsd.{12}([ -~]{4})", content, re.DOTALL)
        return found[1].decode() if found else "of an unknown name"
