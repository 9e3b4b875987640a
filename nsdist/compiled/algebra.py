"""Small linear systems and bracketed roots, for kernels. Library routines would allocate, or need a callback."""

from nsdist.compiled.jit import Floats, inline

Bracket = tuple[float, float, float, float]  # the older point and its value, then the newer one and its value


@inline
def eliminate(system: Floats, size: int, columns: int) -> None:
    """Solve by Gauss and Jordan, with no pivoting. Columns from `size` on are right-hand sides, and then solutions."""
    for pivot in range(size):
        inverse = 1.0 / system[pivot, pivot]
        for column in range(columns):
            system[pivot, column] *= inverse
        for row in range(size):
            if row != pivot:
                factor = system[row, pivot]
                for column in range(columns):
                    system[row, column] -= factor * system[pivot, column]


@inline
def next_trial(bracket: Bracket) -> float:
    older, at_older, newer, at_newer = bracket
    return newer - at_newer * (newer - older) / (at_newer - at_older)


@inline
def narrowed(bracket: Bracket, trial: float, value: float) -> Bracket:
    """Regula falsi, in which an end that stays is scaled down so that it moves in time (Anderson and Bjorck)."""
    older, at_older, newer, at_newer = bracket
    if (value > 0.0) != (at_newer > 0.0):
        return newer, at_newer, trial, value
    scale = 1.0 - value / at_newer
    return older, at_older * (scale if scale > 0.0 else 0.5), trial, value
