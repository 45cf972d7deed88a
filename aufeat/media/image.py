"""A reader for single images."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from aufeat.errors import MediaError
from aufeat.media.frames import Frame

register_heif_opener()

# Pillow supports many more formats, some of them by running external programs.
ALLOWED_FORMATS = ["BMP", "HEIF", "JPEG", "PNG", "TIFF", "WEBP"]
BACKGROUND_COLOUR = "grey"


class ImageReader:
    """The FrameSource for an image, which has one frame."""

    estimated_frame_count = 1
    start_time_seconds = 0.0
    decode_error: str | None = None

    def __init__(self, path: Path) -> None:
        self._rgb = read_image(path)

    def iter_frames(self) -> Iterator[Frame]:
        yield Frame(0.0, lambda: self._rgb)


def read_image(path: Path) -> np.ndarray:
    """Return the upright image as uint8 RGB of shape (height, width, 3). Raise MediaError if it cannot be decoded."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=ALLOWED_FORMATS) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return _convert_to_rgb(image)
    except Image.DecompressionBombError as error:
        raise MediaError("The image has more than 178 megapixels. Save a smaller copy.") from error
    except UnidentifiedImageError as error:
        raise MediaError(
            "This is not an image that aufeat can read: its content is not BMP, HEIC, JPEG, PNG, TIFF or WebP. "
            "Save it as JPEG or PNG."
        ) from error
    except PermissionError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise MediaError("The image is damaged or cut off. Copy it again from the original.") from error


def _convert_to_rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit greyscale at 255 instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        # The colour stored in a transparent pixel is not part of the image.
        image = Image.alpha_composite(Image.new("RGBA", image.size, BACKGROUND_COLOUR), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
