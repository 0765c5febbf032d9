"""A device that holds its values on the CPU, and is as strict as a GPU.

It refuses what CUDA refuses, and notes where the host would wait. A process can never be rid of
it, so only `trials.py` imports this, in a process of its own.
"""

import sys
from functools import cache, partial
from pathlib import Path

import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import return_and_correct_aliasing

aten = torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
CHECKED_ON_THE_HOST = {aten._linalg_check_errors, aten._linalg_eigh, aten._linalg_svd}
READING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
FACTORIES = ["empty.memory_format", "empty_strided", "arange", "arange.start", "arange.start_step"]
FACTORIES += ["eye", "eye.m", "linspace"]
"""PyTorch makes the others of these."""
TORCH = str(Path(torch.__file__).parent)


class Backend(backend_registration._DummyBackendModule):
    """`torch.pretend`, with a generator of its own."""

    def __init__(self):
        self.generator, self.has_float64, self.waits = torch.Generator(), True, []

    def manual_seed_all(self, seed):
        self.generator.manual_seed(seed + 1)

    def get_rng_state(self, device):
        return self.generator.get_state()

    def set_rng_state(self, state, device):
        self.generator.set_state(state)

    def get_amp_supported_dtype(self):
        return [torch.bfloat16]

    def wait(self):
        frame = sys._getframe()
        while (file := frame.f_code.co_filename) == __file__ or file.startswith(TORCH):
            frame = frame.f_back
        self.waits.append(f"{Path(file).name}:{frame.f_code.co_name}")


BACKEND = Backend()
backend_registration._setup_privateuseone_for_python_backend("pretend", BACKEND)
DEVICE = torch.device("pretend", 0)


class Held(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        if values.dtype == torch.float64 and not BACKEND.has_float64:
            raise TypeError("this device has no float64")
        layout = values.shape, values.stride(), values.storage_offset()
        held = cls._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=DEVICE)
        held.on_cpu = values
        return held

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return _run(func, args, kwargs or {})

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self):
        raise TypeError("a tensor on the device cannot become an array")

    def __reduce_ex__(self, protocol):
        return self.detach().cpu().__reduce_ex__(protocol)

    def __repr__(self):
        return f"Held({self.on_cpu})"


def _mapped(change, values):
    if isinstance(values, torch.Tensor):
        return change(values)
    if isinstance(values, list | tuple):
        return type(values)([_mapped(change, each) for each in values])
    return values


def _run(func, args, kwargs):
    held, strays = {}, []

    def unwrap(tensor):
        if isinstance(tensor, Held):
            held[id(tensor.on_cpu)] = tensor
            return tensor.on_cpu
        strays.append(tensor)
        return tensor

    plain = _mapped(unwrap, args)
    options = {name: _mapped(unwrap, value) for name, value in kwargs.items()}
    lands = True
    if target := kwargs.get("device"):
        lands, options["device"] = target.type == DEVICE.type, torch.device("cpu")
    _check(func, args, kwargs, strays, lands)
    if torch.Tag.nondeterministic_seeded in _tags(func):
        usual = torch.get_rng_state()
        torch.set_rng_state(BACKEND.generator.get_state())
        result = func(*plain, **options)
        BACKEND.generator.set_state(torch.get_rng_state())
        torch.set_rng_state(usual)
    else:
        result = func(*plain, **options)
    if func is aten.copy_.default:
        return args[0]
    if torch.Tag.inplace_view in _tags(func):
        return return_and_correct_aliasing(func, args, kwargs, args[0])
    if not lands:
        return result
    given = held if func._schema.is_mutable else {}
    return _mapped(lambda own: given[id(own)] if id(own) in given else Held(own), result)


@cache
def _tags(func):
    return {*func.tags}


def _check(func, args, kwargs, strays, lands):
    kind = func.overloadpacket
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"{func} on the device got a generator of the CPU")
    if kind is aten._to_copy:
        waits = not lands
    elif kind is aten.copy_:
        # A number is filled in, and needs no copy.
        waits = args[0].is_cpu or (strays and args[1].ndim and not any(args[2:]))
    elif kind in INDEXING:
        if args[0].is_cpu or any(each.is_cpu and each.ndim for each in args[2:3]):
            raise RuntimeError(f"{func} got tensors on two devices")
        waits = any(own is not None and (own.is_cpu or own.dtype == torch.bool) for own in args[1])
    else:
        # A GPU takes a single number from the CPU, but cannot write to it.
        if any(own.ndim or (own is args[0] and func._schema.is_mutable) for own in strays):
            raise RuntimeError(f"{func} got tensors on two devices")
        waits = kind in CHECKED_ON_THE_HOST or READING & _tags(func)
    if waits:
        BACKEND.wait()


def _from_numbers(make):
    """`torch.tensor` copies to its device where no subclass sees it."""

    def made(*args, device=None, **kwargs):
        return make(*args, **kwargs).to(device) if device else make(*args, **kwargs)

    return made


def _make(name, *args, **kwargs):
    packet, _, overload = name.partition(".")
    return _run(getattr(getattr(aten, packet), overload or "default"), args, kwargs)


LIBRARY = torch.library.Library("aten", "IMPL")
for name in FACTORIES:
    LIBRARY.impl(name, partial(_make, name), "PrivateUse1")
torch.tensor, torch.as_tensor = map(_from_numbers, (torch.tensor, torch.as_tensor))
# In inference mode, operations would arrive here before they are split into simple ones.
torch.inference_mode = torch.no_grad
torch.autograd.set_multithreading_enabled(False)
