"""The apparent lightness of a face's skin in a recording, which depends on the lighting as well as the skin."""

import cv2
import numpy as np

from aufeat.face.layout import compute_patch_centres

# In mean-face coordinates.
CHEEK_CENTRES = ((-0.38, 0.4), (0.38, 0.4))


def compute_typology_angle(colours: np.ndarray) -> float:
    """Return the cheeks' individual typology angle, in degrees, from patch `colours` of shape (frames, 107, 6).

    A higher angle is a lighter skin.
    """
    cheek_patches = [np.linalg.norm(compute_patch_centres() - centre, axis=1).argmin() for centre in CHEEK_CENTRES]
    rgb = np.median(colours[:, cheek_patches, :3].mean(1), axis=0).astype(np.float32) / 255
    lightness, _, yellowness = cv2.cvtColor(rgb.reshape(1, 1, 3), cv2.COLOR_RGB2Lab).ravel()
    return float(np.degrees(np.arctan2(lightness - 50, yellowness)))
