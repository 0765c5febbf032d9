"""A user's classes and functions: found as `FILE.py:NAME` or `MODULE:NAME`, and sent to workers."""

import hashlib
import importlib.util
import io
import linecache
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import FunctionType, ModuleType, NoneType
from typing import Any

import cloudpickle


@dataclass(frozen=True)
class SourceFile:
    """The text is read once, so every worker runs the same, with or without the file."""

    path: Path
    text: str
    package: str
    imports: Path
    """A folder from which it may import."""

    def get(self, name: str) -> Any:
        """None if it has no such thing."""
        module: Any = self.module()
        return reduce(lambda own, part: getattr(own, part, None), name.split("."), module)

    def module(self) -> ModuleType:
        return _MODULES.get(self) or _execute(self)

    def need(self, name: str, what: str = "") -> Any:
        if (found := self.get(name)) is None:
            before = " before its call of wm_bench.run" if self in _STOPPED else ""
            raise ValueError(f"{self.path} has no {what}{name}{before}")
        return found


class _ReadEnough(BaseException):
    """No handler in the user's script should catch it."""


_MODULES: dict[SourceFile, ModuleType] = {}
"""One that is being read is here already, as it may name itself."""
_READING: list[SourceFile] = []
_STOPPED: set[SourceFile] = set()
_SOURCES: dict[str, SourceFile] = {}
"""By the names of the modules that were made of them."""


def is_spec(text: str) -> bool:
    place, _, name = text.rpartition(":")
    return bool(place) and name.isidentifier()


def source_of(spec: str) -> tuple[SourceFile, str]:
    """The file that `spec` names, and the name within it."""
    place, _, name = spec.rpartition(":")
    if place.lower().endswith(".py"):
        path = Path(place).expanduser().resolve()
        package, imports = "", path.parent
    else:
        _allow_imports(imports := Path.cwd())
        try:
            module = importlib.util.find_spec(place) if place[0].isidentifier() else None
        except Exception as error:  # Its package is run.
            raise _import_error(place, error) from None
        if not (module and module.origin):
            raise ValueError(f"there is no module {place}; a file's name must end in .py")
        path, package = Path(module.origin), module.parent or ""
    return SourceFile(path, importlib.util.decode_source(path.read_bytes()), package, imports), name


def function(given: Any, what: str) -> Any:
    """`given` itself, or what it names if it is a string. `what` is its flag, for messages."""
    found = given
    if isinstance(given, str):
        if not is_spec(given):
            raise ValueError(f"{what} takes FILE.py:NAME or MODULE:NAME, got {given!r}")
        source, name = source_of(given)
        found = source.need(name)
    if not callable(found):
        raise ValueError(f"{what} must be a function, but {given} is a {type(found).__name__}")
    return found


def stop_if_reading() -> None:
    """A script needs no main guard. If it is read for what it defines, that ends here."""
    if _READING:
        raise _ReadEnough


def source_holding(thing: Any) -> SourceFile | None:
    """The one that defines a class or a function."""
    return _SOURCES.get(getattr(thing, "__module__", ""))


def failure(what: str, error: BaseException) -> ValueError:
    """For an error in the user's code: where it arose, without our own frames."""
    told = "".join(traceback.format_exception(error, limit=-1, chain=False))
    return ValueError(f"{what}:\n{told.rstrip()}")


def dumps(thing: Any, without: tuple[str, ...] = ()) -> bytes:
    """A pickle that another process can open, even of what a notebook or a script defines.

    Objects of the packages `without` become None.
    """
    pickler = _Pickler(buffer := io.BytesIO(), without)
    try:
        pickler.dump(thing)
    except Exception as error:
        raise ValueError(
            f"your code cannot be sent to a worker process, as it uses something that cannot be "
            f"pickled ({error}). Make that inside the function that needs it, or put the code in "
            "a file and name it as FILE.py:NAME"
        ) from None
    finally:
        for name in pickler.copied:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return buffer.getvalue()


def is_importable(module: str) -> bool:
    """Whether a new process would find it by its name."""
    top = module.partition(".")[0]
    return top != "__main__" and any(finder.find_spec(top, None) for finder in sys.meta_path)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, without: tuple[str, ...]) -> None:
        super().__init__(file)
        self.without = without
        self.copied = set[str]()
        """The modules whose code is sent whole, as no worker could import them."""

    def reducer_override(self, thing: Any) -> Any:
        if type(thing).__module__.partition(".")[0] in self.without:
            return NoneType, ()
        if isinstance(thing, type | FunctionType):
            if (source := source_holding(thing)) and source.get(thing.__qualname__) is thing:
                return source.get, (thing.__qualname__,)
            module = sys.modules.get(thing.__module__)
            if module and not is_importable(thing.__module__):
                with suppress(ValueError):
                    cloudpickle.register_pickle_by_value(module)
                    self.copied.add(module.__name__)
        return super().reducer_override(thing)


def _execute(source: SourceFile) -> ModuleType:
    digest = hashlib.sha256(f"{source.path}{source.text}".encode()).hexdigest()[:16]
    name, path = f"_wm_own_{digest}", str(source.path)
    module = sys.modules[name] = _MODULES[source] = ModuleType(name)
    module.__file__, module.__package__, _SOURCES[name] = path, source.package, source
    linecache.cache[path] = (len(source.text), None, source.text.splitlines(True), path)
    _allow_imports(source.imports)
    _READING.append(source)
    try:
        exec(compile(source.text, path, "exec"), vars(module))
    except _ReadEnough:
        _STOPPED.add(source)
    except BaseException as error:
        del _MODULES[source]
        if isinstance(error, KeyboardInterrupt):
            raise
        raise _import_error(path, error) from None
    finally:
        _READING.pop()
    return module


def _allow_imports(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_error(place: str, error: BaseException) -> ValueError:
    return failure(f"{place} does not import", error)
