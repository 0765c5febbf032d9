"""The frames of a video, found by their times."""

import math
from collections.abc import Iterator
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
        self.path = path
        av = require("av", "data")
        self._failure = av.FFmpegError
        try:
            self._container = av.open(str(path.resolve()))
        except self._failure as error:
            raise self._damaged(error) from None
        streams = self._container.streams.video
        if not streams or streams[0].codec_context is None:
            raise ValueError(f"{path} holds no video that PyAV can decode")
        self._stream = streams[0]
        self.shape = (self._stream.height, self._stream.width, 3)
        self._rate = self._stream.base_rate
        self.count = self._stream.frames if self._rate == self._stream.average_rate else None
        """Of its frames, if they come at an even pace."""
        # A frame's own would set up its tables anew each time.
        self._converter = av.video.reformatter.VideoReformatter()
        self._decoded: Iterator[Any] = iter(())
        self._near: list[Any] = []
        """The last three frames. A part starts with the last frame of the one before."""

    def times(self, first: int, stop: int) -> np.ndarray:
        """Those of frames that come at an even pace."""
        start = float((self._stream.start_time or 0) * self._stream.time_base)
        return start + np.arange(first, stop) / float(self._rate)

    def frames(self, times: np.ndarray, tolerance: float) -> np.ndarray:
        """uint8 (n, height, width, 3): the nearest frame to each of `times`, in seconds."""
        frames = np.empty((len(times), *self.shape), np.uint8)
        try:
            for row, time in enumerate(times.tolist()):
                frame = self._nearest(time, tolerance)
                frames[row] = self._converter.reformat(frame, format="rgb24").to_ndarray()
        except self._failure as error:
            self._near = []
            raise self._damaged(error) from None
        return frames

    def _nearest(self, time: float, tolerance: float) -> Any:
        if not (self._near and self._near[0].time <= time < self._near[-1].time + LEAP):
            self._seek(time)
        while self._near and self._near[-1].time < time:
            if (frame := next(self._decoded, None)) is None:
                break
            self._near = [*self._near[-2:], frame]
        frame = min(self._near, key=lambda near: abs(near.time - time), default=None)
        if frame is None or abs(frame.time - time) > tolerance:
            nearest = "" if frame is None else f" (the nearest is at {frame.time:.3f} s)"
            raise ValueError(
                f"{self.path} has no frame at {time:.3f} s{nearest}: "
                "it is truncated, or does not go with the data"
            )
        return frame

    def _seek(self, time: float) -> None:
        """To a frame that is no later than `time`, or else to the first."""
        # Where frames are stored out of order, a seek can land past its target.
        margin = 0.0
        while True:
            target = max(0.0, time - margin)
            self._container.seek(math.floor(target / self._stream.time_base), stream=self._stream)
            self._decoded = self._container.decode(self._stream)
            self._near = list(islice(self._decoded, 1))
            if not target or (self._near and self._near[0].time <= time):
                return
            margin = max(2 * margin, 0.25)

    def _damaged(self, error: Exception) -> ValueError:
        return ValueError(f"{self.path} is truncated or damaged: {error}")
