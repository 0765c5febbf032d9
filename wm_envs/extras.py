"""Imports of the packages that only an extra installs."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, from the extra '{extra}': "
            f'in a clone of wm-envs, run pip install ".[{extra}]"',
            name=error.name,
        ) from None
