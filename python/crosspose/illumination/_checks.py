"""The arguments that the normalisers share."""

from crosspose._arrays import real_number, whole_number

_LIMIT = 10_000


def positive(value: float, name: str) -> float:
    if not 1 / _LIMIT <= real_number(value, name, positive=True) <= _LIMIT:
        raise ValueError(f"{name} must be from {1 / _LIMIT} to {_LIMIT}, not {value!r}")
    return float(value)


def odd_window(window: int) -> int:
    if whole_number(window, "window", 3, 255) % 2 == 0:
        raise ValueError(f"window must be odd, not {window}")
    return int(window)
