"""The errors of other libraries, as one line that starts with the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def blame(cause: str) -> Iterator[None]:
    """transformers, the hub and safetensors raise errors of many kinds, often of many lines."""
    try:
        yield
    except Exception as error:
        detail = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ValueError(f"{cause}: {detail}") from error
