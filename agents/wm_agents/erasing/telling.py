"""What an eraser blanks, in words."""

from collections.abc import Sequence

from torch import Tensor


def in_words(erased: Tensor, names: Sequence[str]) -> str:
    """`erased` marks the columns of those `names`, or the values (size, size, 3) of a frame."""
    if not erased.any():
        return "the eraser blanked nothing"
    if erased.ndim == 1:
        blanked = [name for name, own in zip(names, erased, strict=True) if own]
        return f"the eraser blanked {len(blanked)} of {len(names)} columns: {', '.join(blanked)}"
    rows, columns = erased.any(-1).nonzero().T
    return (
        f"the eraser blanked {int(erased.sum()):,} of a frame's {erased.numel():,} values, within "
        f"rows {rows.min()}-{rows.max()} and columns {columns.min()}-{columns.max()}"
    )
