"""The constants of the intervals that were set by simulation: python -m scripts.calibration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    """Multiples of a quantity that count as one standard error, below or above the value."""

    # Of the correction for optimism.
    correction_below: float = 0.2
    correction_above: float = 0.9
    # Of what the flexible models gained, and of the trees' correction. A real table that needs
    # them has far more that they have not found.
    flexible_above: float = 1.5
    trees_above: float = 2.5
    # Not a standard error: the trees' correction is at most this multiple of what they gained.
    tree_reach: float = 4.0
    # For a bounded measure: of its sampling error, and of how far it moves if the small log ratios
    # are only noise.
    sampling: float = 1.1
    shape: float = 0.75
    # For an unbounded one: of its terms' sampling error, and of the part that lies in the tail.
    tail_noise: float = 0.75
    tail_below: float = 0.3
    tail_above: float = 0.8


CALIBRATED = Calibration()
