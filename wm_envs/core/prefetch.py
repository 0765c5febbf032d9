"""Lets a kernel ask for memory before it needs it."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic
from numba.types import void

LINE = 64
"""The bytes that one call brings."""


@intrinsic
def prefetch(_: Any, address: Any) -> tuple[Any, Any]:
    """Only a hint to the CPU, so any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # To read, into the nearest cache, as data.
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return void(address), emit
