"""C's arithmetic, for the instructions and the routines that the host carries out."""

import math
import struct
from collections.abc import Callable


def real(pattern: int, size: int = 4) -> float:
    """Return the float, or with a size of 8 the double, that has these bits."""
    return float(struct.unpack("<f" if size == 4 else "<d", pattern.to_bytes(size, "little"))[0])


def bits(value: float, size: int = 4) -> int:
    """Return the bits of the nearest float, or with a size of 8 of the nearest double."""
    if isinstance(value, int) and size == 4 and (extra := abs(value).bit_length() - 53) > 0:
        # Rounding to a double first must not turn it into a tie.
        value = (value >> extra | bool(value & (1 << extra) - 1)) << extra
    try:
        return int.from_bytes(struct.pack("<f" if size == 4 else "<d", float(value)), "little")
    except OverflowError:
        return bits(math.copysign(math.inf, value))


def whole(value: float, width: int, is_signed: bool, rounding: Callable[[float], int] = math.trunc) -> int:
    """Convert a real to an integer of `width` bits. What is out of range, which C leaves open, saturates."""
    low, high = (-(1 << width - 1), (1 << width - 1) - 1) if is_signed else (0, (1 << width) - 1)
    if not math.isfinite(value):
        return low if value < 0 else high
    return max(low, min(rounding(value), high))


def sign_extended(pattern: int, width: int) -> int:
    """Return the signed integer that has these `width` bits."""
    return (pattern ^ 1 << width - 1) - (1 << width - 1)


def divide(dividend: int, divisor: int) -> tuple[int, int]:
    """Return the quotient of two integers, rounded towards zero, and the remainder."""
    quotient = abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)
    return quotient, dividend - quotient * divisor


def quotient(dividend: float, divisor: float) -> float:
    """Divide two reals as IEEE 754 does: a divisor of zero gives an infinity or a NaN."""
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)
