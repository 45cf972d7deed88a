"""Conversion of high dynamic range video (ITU-R BT.2100) to the 8-bit BT.709 that the models and browsers expect."""

from functools import cache

import cv2
import numpy as np

# FFmpeg's tags for transfer curves and colour primaries.
PQ_TRANSFER = 16
HLG_TRANSFER = 18
HDR_TRANSFERS = frozenset({PQ_TRANSFER, HLG_TRANSFER})
BT709_PRIMARIES = 1
DISPLAY_P3_PRIMARIES = 12

REFERENCE_WHITE_NITS = 203
"""The HDR level of SDR white, from ITU-R BT.2408."""
PQ_PEAK_NITS = 10_000
HLG_PEAK_NITS = 1000
HLG_SYSTEM_GAMMA = 1.2
SDR_GAMMA = 2.4
KNEE_LEVEL = 0.75
"""Light up to this fraction of reference white is kept. Brighter light is compressed into the remaining range."""
MAX_16_BIT_VALUE = 65535
ROWS_PER_BAND = 32
"""A frame is converted in bands, whose floating-point copies fit in the processor's cache."""

BT2020_LUMINANCE_WEIGHTS = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
GAMUT_MATRIX_BY_PRIMARIES = {
    BT709_PRIMARIES: np.eye(3),
    DISPLAY_P3_PRIMARIES: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
}


def tone_map_image(rgb48: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Convert uint16 `rgb48` to uint8 SDR. `transfer` is in HDR_TRANSFERS, and unknown `primaries` mean BT.2020."""
    gamut_matrix = GAMUT_MATRIX_BY_PRIMARIES.get(primaries, BT2020_TO_BT709)
    rgb = np.empty(rgb48.shape, np.uint8)
    for top in range(0, len(rgb), ROWS_PER_BAND):
        light = _build_decoding_table(transfer).take(rgb48[top : top + ROWS_PER_BAND])
        if transfer == HLG_TRANSFER:
            luminance = cv2.transform(light, BT2020_LUMINANCE_WEIGHTS)
            gain = luminance ** (HLG_SYSTEM_GAMMA - 1) * (HLG_PEAK_NITS / REFERENCE_WHITE_NITS)
            light *= cv2.merge([gain] * 3)
        light = cv2.transform(light, gamut_matrix)
        # One gain for the three channels keeps the hue and saturation of bright skin.
        peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], KNEE_LEVEL))
        excess = peak - KNEE_LEVEL
        gain = (KNEE_LEVEL + excess / (1 + excess / (1 - KNEE_LEVEL))) / peak * MAX_16_BIT_VALUE
        levels = np.clip(light * cv2.merge([gain] * 3), 0, MAX_16_BIT_VALUE).astype(np.uint16)
        rgb[top : top + ROWS_PER_BAND] = _build_encoding_table().take(levels)
    return rgb


@cache
def _build_decoding_table(transfer: int) -> np.ndarray:
    """Return the light for each 16-bit signal: relative to reference white for PQ, and to the scene's peak for HLG."""
    signal = np.linspace(0, 1, MAX_16_BIT_VALUE + 1)
    if transfer == PQ_TRANSFER:
        power = signal ** (1 / 78.84375)
        fraction_of_peak = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        light = fraction_of_peak * PQ_PEAK_NITS / REFERENCE_WHITE_NITS
    else:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return light.astype(np.float32)


@cache
def _build_encoding_table() -> np.ndarray:
    """Return the 8-bit SDR signal for each 16-bit level of light."""
    return np.round(255 * np.linspace(0, 1, MAX_16_BIT_VALUE + 1) ** (1 / SDR_GAMMA)).astype(np.uint8)
