"""Write a copy of a video or image with a box around each face, and each coder's score below it."""

from collections import defaultdict
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from aufeat.facs.notation import ScoreTerm, format_score
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations, ExportedMedia
from aufeat.formats.core.records import is_suggestions_coder_name
from aufeat.media.playback import read_playback_frame, write_playback_video

# Pillow's default font has no accented letters.
FONT_PATH = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
# The font size is the image's shorter side divided by this.
FONT_SIZE_DIVISOR = 22
MIN_FONT_SIZE = 10
LINE_SPACING = 1.3
RIGHT_MARGIN_PIXELS = 4
CODER_COLOUR = "white"
SUGGESTION_COLOUR = "#ffd24a"
JPEG_QUALITY = 92


def write_file(path: Path, export: AnnotationExport) -> None:
    """Draw the annotations on the playback copy of one media file, and write it as a video or a JPEG image."""
    media = export.media
    first_image = read_playback_frame(media.playback_path, 0)
    height, width = first_image.shape[:2]
    renderer = _OverlayRenderer(export, width, height)
    if media.is_still:
        Image.fromarray(renderer.draw_frame(0, first_image)).save(path, quality=JPEG_QUALITY)
    else:
        write_playback_video(media.playback_path, path, (width, height), max(width, height), renderer.draw_frame)


class _OverlayRenderer:
    """Draws `export` on images of `width` by `height` pixels."""

    def __init__(self, export: AnnotationExport, width: int, height: int) -> None:
        self._export = export
        self._width = width
        self._height = height
        self._font = ImageFont.truetype(FONT_PATH, max(MIN_FONT_SIZE, min(width, height) // FONT_SIZE_DIVISOR))
        _, _, _, text_height = self._font.getbbox("Ag")
        self._line_height = LINE_SPACING * text_height
        face_indices = {annotations.face_index for annotations in export.annotation_sets}
        self._boxes_by_face = {
            face_index: _compute_boxes(export.media, face_index, width) for face_index in face_indices
        }
        self._scores = [(annotations, _group_terms_by_frame(annotations)) for annotations in export.annotation_sets]

    def draw_frame(self, frame: int, rgb: np.ndarray) -> np.ndarray:
        """Return `rgb`, of shape (height, width, 3), with the overlay of `frame`."""
        self._export.on_progress(frame / len(self._export.media.times))
        image = Image.fromarray(rgb)
        canvas = ImageDraw.Draw(image)
        for face_index, boxes in self._boxes_by_face.items():
            box = boxes[frame]
            if np.isnan(box).any():
                continue
            canvas.rectangle(box.tolist(), outline=CODER_COLOUR)
            scores = [
                (annotations.coder_name, terms_by_frame[frame])
                for annotations, terms_by_frame in self._scores
                if annotations.face_index == face_index and frame in terms_by_frame
            ]
            self._draw_scores(canvas, box, scores)
        return np.asarray(image)

    def _draw_scores(
        self, canvas: ImageDraw.ImageDraw, box: np.ndarray, scores: list[tuple[str, list[ScoreTerm]]]
    ) -> None:
        """Draw one line per coder below `box`, shifted as needed to stay inside the image."""
        box_left, _, _, box_bottom = box
        top = min(box_bottom + self._line_height / 4, self._height - self._line_height * len(scores))
        for line_index, (coder_name, terms) in enumerate(scores):
            text = f"{coder_name}: {format_score(terms)}"
            colour = SUGGESTION_COLOUR if is_suggestions_coder_name(coder_name) else CODER_COLOUR
            left = max(0, min(box_left, self._width - canvas.textlength(text, self._font) - RIGHT_MARGIN_PIXELS))
            position = left, top + line_index * self._line_height
            canvas.text(position, text, colour, self._font, stroke_width=2, stroke_fill="black")


def _compute_boxes(media: ExportedMedia, face_index: int, width: int) -> np.ndarray:
    """Return shape (frames, 4): left, top, right and bottom in an image of `width` pixels, with NaN if untracked."""
    track = media.get_face_track(face_index)
    landmarks = track.get_landmarks(0, len(media.times) - 1) * (width / track.media_tracks.width)
    return np.hstack([landmarks.min(axis=1), landmarks.max(axis=1)])


def _group_terms_by_frame(annotations: ExportedAnnotations) -> dict[int, list[ScoreTerm]]:
    terms_by_frame = defaultdict(list)
    for label in sorted(annotations.labels, key=lambda label: label.code):
        for frame, intensity in enumerate(label.get_frame_intensities().tolist(), label.onset):
            terms_by_frame[frame].append(ScoreTerm(label.code, label.prefix, intensity or None))
    return terms_by_frame
