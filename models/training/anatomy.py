"""The effect of each AU on real skin at its maximum intensity, derived from anatomy. No FACS coder has checked it.

Positions are in mean-face coordinates, whose unit is the distance between the outer eye corners: the eyes are at
y = 0, the nostrils at 0.45 and the lips at 0.75. Only the half with x >= 0 is listed, and the other half mirrors it.
"""

from typing import NamedTuple

Point = tuple[float, float]


class Displacement(NamedTuple):
    """A shift of the skin by `offset` at `centre`, with a Gaussian falloff of standard deviation `sigma`."""

    centre: Point
    sigma: Point
    offset: Point


class Wrinkle(NamedTuple):
    """A shadow along the polyline `path`."""

    path: list[Point]
    width: float
    darkness: float


# AU numbers to sample from. An entry that is repeated is sampled more often.
UPPER_FACE_COMBINATIONS = [(1,), (2,), (1, 2), (4,), (4,), (1, 4), (1, 2, 4), (6,), (7,), (4, 7), (6, 7), (4, 6, 7)]
LOWER_FACE_AUS = [9, 9, 10, 10, 12, 15, 17, 20, 24, 25, 26]
# Each key cannot occur together with its values.
INCOMPATIBLE_AUS = {12: (15, 20), 25: (24,), 26: (17,)}
# Each key shares a movement with its values, so their intensities are unknown in an image of the key.
CONFOUNDED_AUS = {2: (1, 5), 6: (7,), 9: (4, 6, 7, 10)}
DISPLACEMENTS = {
    "AU01": [Displacement((0.15, -0.29), (0.17, 0.13), (0, -0.085))],
    "AU02": [Displacement((0.48, -0.3), (0.17, 0.13), (0, -0.09))],
    "AU04": [
        Displacement((0.2, -0.26), (0.15, 0.1), (-0.05, 0.065)),
        Displacement((0.46, -0.26), (0.15, 0.1), (-0.02, 0.035)),
    ],
    "AU06": [
        Displacement((0.45, 0.22), (0.17, 0.13), (0, -0.055)),
        Displacement((0.58, -0.12), (0.12, 0.09), (-0.01, 0.02)),
    ],
    "AU07": [Displacement((0.35, 0.12), (0.12, 0.05), (-0.005, -0.012))],
    "AU09": [
        Displacement((0.2, 0.3), (0.13, 0.17), (0, -0.07)),
        Displacement((0.08, 0.68), (0.16, 0.15), (0, -0.035)),
        Displacement((0.12, -0.2), (0.14, 0.1), (-0.01, 0.04)),
    ],
    "AU10": [
        Displacement((0.13, 0.68), (0.13, 0.13), (0, -0.045)),
        Displacement((0.25, 0.42), (0.1, 0.12), (0.02, -0.035)),
    ],
    "AU12": [
        Displacement((0.32, 0.74), (0.15, 0.15), (0.08, -0.075)),
        Displacement((0.42, 0.45), (0.16, 0.16), (0.02, -0.03)),
    ],
    "AU15": [Displacement((0.31, 0.8), (0.1, 0.13), (0.01, 0.07))],
    "AU17": [Displacement((0, 1.03), (0.22, 0.2), (0, -0.07)), Displacement((0, 0.74), (0.14, 0.08), (0, -0.02))],
    "AU20": [Displacement((0.32, 0.8), (0.14, 0.15), (0.07, 0.02))],
    "AU24": [Displacement((0, 0.66), (0.2, 0.05), (0, 0.03)), Displacement((0, 0.88), (0.2, 0.06), (0, -0.045))],
    "AU26": [Displacement((0.29, 0.78), (0.11, 0.14), (-0.02, 0.055))],
    "narrow eyes": [Displacement((0.42, 0.2), (0.17, 0.11), (0, -0.025))],
    "looking down": [Displacement((0.36, 0.03), (0.13, 0.06), (0, 0.02))],
}
# The fraction of the eye that the upper and the lower lid cover. The last three keys are nuisance factors, not AUs.
LID_COVERAGE = {
    "AU06": (0, 0.15),
    "AU07": (0.12, 0.33),
    "heavy lids": (0.25, 0),
    "narrow eyes": (0.1, 0.3),
    "looking down": (0.25, 0),
}
WRINKLES = {
    "AU01": [Wrinkle([(0, y - 0.015), (0.12, y - 0.01), (0.24, y + 0.01)], 0.011, 0.2) for y in (-0.36, -0.43, -0.5)],
    "AU02": [Wrinkle([(0.25, y), (0.42, y - 0.025), (0.58, y + 0.03)], 0.011, 0.18) for y in (-0.39, -0.46)],
    "AU04": [
        Wrinkle([(0.07, -0.38), (0.05, -0.26), (0.07, -0.14)], 0.012, 0.35),
        Wrinkle([(0.13, -0.12), (0.25, -0.15), (0.42, -0.15)], 0.04, 0.22),
        Wrinkle([(0.14, -0.38), (0.24, -0.35)], 0.03, 0.12),
    ],
    "AU06": [
        *(Wrinkle([(0.55, 0.03 + y / 4), (0.68, 0.04 + y)], 0.008, 0.25) for y in (-0.07, 0.01, 0.09)),
        Wrinkle([(0.22, 0.11), (0.36, 0.17), (0.53, 0.14)], 0.014, 0.25),
    ],
    "AU07": [Wrinkle([(0.22, 0.09), (0.35, 0.115), (0.48, 0.09)], 0.01, 0.2)],
    "AU09": [
        Wrinkle([(0, -0.07), (0.09, -0.08)], 0.012, 0.3),
        Wrinkle([(0.03, 0.0), (0.13, 0.08)], 0.01, 0.25),
        Wrinkle([(0.04, 0.09), (0.14, 0.17)], 0.01, 0.22),
        Wrinkle([(0.17, 0.09), (0.27, 0.16), (0.38, 0.18)], 0.012, 0.22),
        Wrinkle([(0.14, 0.26), (0.24, 0.35), (0.31, 0.5)], 0.025, 0.35),
    ],
    "AU10": [Wrinkle([(0.18, 0.34), (0.29, 0.44), (0.35, 0.58), (0.37, 0.72)], 0.025, 0.35)],
    "AU12": [
        Wrinkle([(0.24, 0.44), (0.34, 0.58), (0.38, 0.74), (0.36, 0.88)], 0.022, 0.25),
        Wrinkle([(0.28, 0.74), (0.3, 0.76)], 0.02, 0.3),
    ],
    "AU15": [Wrinkle([(0.28, 0.76), (0.35, 0.86), (0.37, 0.98)], 0.02, 0.25)],
    "AU17": [
        Wrinkle([(0, 0.94), (0.12, 0.96), (0.22, 1.05)], 0.022, 0.3),
        *(Wrinkle([(x, y), (x + 0.01, y + 0.03)], 0.014, 0.14) for x, y in ((0.04, 1.06), (0.11, 1.12), (0.03, 1.16))),
    ],
    "AU20": [Wrinkle([(0.36, 0.68), (0.38, 0.8), (0.36, 0.92)], 0.018, 0.18)],
}
# The wrinkles of these AUs remain visible on an older neutral face.
PERMANENT_WRINKLE_CODES = ("AU01", "AU02", "AU04", "AU06", "AU07", "AU12", "AU15")
