"""Plain loops for kernels, where NumPy's spelling takes numba seconds longer to compile."""

from numba.extending import register_jitable

from headwater.arrays import Floats, Ints


@register_jitable
def copy_into(target: Floats | Ints, source: Floats | Ints) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@register_jitable(fastmath=True)
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total
