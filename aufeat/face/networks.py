"""MediaPipe's face detectors and face mesh network. Its tracker is not used, so every call is stateless."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aufeat.face.crop import CROP_SIZE, CropBox
from aufeat.utils.dependencies import defer_package_import

# The package's `__init__` imports Matplotlib, audio drivers and every other solution, which takes 0.7 s.
_MEDIAPIPE_DIRECTORY = defer_package_import("mediapipe")

from mediapipe.framework.formats import detection_pb2, landmark_pb2, rect_pb2  # noqa: E402, F401
from mediapipe.python import CalculatorGraph, ImageFormat, packet_creator, packet_getter, resource_util  # noqa: E402

GRAPH_HEADER = 'input_stream: "image" output_stream: "result" executor { type: "ApplicationThreadExecutor" }'
DETECTOR_NODES = """
node {
  calculator: "FaceDetection%sRangeCpu"
  input_stream: "IMAGE:image"
  output_stream: "DETECTIONS:result"
  node_options { [type.googleapis.com/mediapipe.FaceDetectionOptions] { min_score_thresh: 0.5 } }
}
"""
MESH_NODES = """
input_stream: "roi"  input_side_packet: "refine"
node {
  calculator: "FaceLandmarkCpu"
  input_stream: "IMAGE:image"  input_stream: "ROI:roi"
  input_side_packet: "WITH_ATTENTION:refine"
  output_stream: "LANDMARKS:result"
}
"""
# The (scale, rise) that typically turns each detector's box into the box around the mesh. With this correction, most
# faces need one run of the mesh network instead of two.
FULL_RANGE_BOX_CORRECTION = (1.02, 0.005)
SHORT_RANGE_BOX_CORRECTION = (1.085, 0.04)
# A serialized landmark: two header bytes, then a tag byte and a float for each of x, y and z.
LANDMARK_DTYPE = np.dtype({"names": list("xyz"), "formats": ["<f4"] * 3, "offsets": [3, 8, 13], "itemsize": 17})
STDERR_DESCRIPTOR = 2


class FaceDetection(NamedTuple):
    box: CropBox
    score: float
    """The detector's confidence, from 0.5 to 1."""


@contextmanager
def _suppress_native_logs() -> Iterator[None]:
    """Discard stderr. MediaPipe's C++ code logs start-up messages that resemble errors, and cannot be silenced."""
    sys.stderr.flush()
    original_descriptor = os.dup(STDERR_DESCRIPTOR)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), STDERR_DESCRIPTOR)
            yield
    finally:
        os.dup2(original_descriptor, STDERR_DESCRIPTOR)
        os.close(original_descriptor)


class _SynchronousGraph:
    """A MediaPipe graph that runs on the calling thread."""

    def __init__(self, nodes: str, **side_packets: Any) -> None:
        self._timestamps = count()
        self._output_packets: list[Any] = []
        self._graph = CalculatorGraph(graph_config=GRAPH_HEADER + nodes)
        self._graph.observe_output_stream("result", lambda _, packet: self._output_packets.append(packet))
        self._graph.start_run(side_packets)
        self._graph.wait_until_idle()

    def process_image(self, rgb: np.ndarray, **input_packets: Any) -> Any:
        """Return the graph's output packet for `rgb` and `input_packets`, or None if it gives none."""
        timestamp = next(self._timestamps)
        self._output_packets.clear()
        image = packet_creator.create_image_frame(rgb, image_format=ImageFormat.SRGB)
        for stream_name, packet in {"image": image, **input_packets}.items():
            self._graph.add_packet_to_input_stream(stream_name, packet.at(timestamp))
        self._graph.wait_until_idle()
        return self._output_packets.pop() if self._output_packets else None


class FaceNetworks:
    """The two face detectors and the mesh network. An instance is not thread-safe."""

    def __init__(self) -> None:
        self._full_crop_roi = packet_creator.create_proto(
            rect_pb2.NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
        )
        with _suppress_native_logs():
            resource_util.set_resource_dir(str(_MEDIAPIPE_DIRECTORY.parent))
            self._mesh_network = _SynchronousGraph(MESH_NODES, refine=packet_creator.create_bool(True))
            self._short_range_detector = _SynchronousGraph(DETECTOR_NODES % "Short")
            self._full_range_detector = _SynchronousGraph(DETECTOR_NODES % "Full")
            self.predict_mesh(np.zeros((CROP_SIZE, CROP_SIZE, 3), np.uint8))  # The first run logs one more message.

    def detect_faces(self, rgb: np.ndarray, is_short_range: bool = False) -> list[FaceDetection]:
        """Detect faces in `rgb`. The full-range detector finds small faces, and the short-range one close-ups."""
        detector = self._short_range_detector if is_short_range else self._full_range_detector
        correction = SHORT_RANGE_BOX_CORRECTION if is_short_range else FULL_RANGE_BOX_CORRECTION
        packet = detector.process_image(rgb)
        if packet is None:
            return []
        image_size = np.array(rgb.shape[1::-1])
        detections = []
        for detection in packet_getter.get_proto_list(packet):
            location = detection.location_data
            bounds = location.relative_bounding_box
            corners = np.array([[bounds.xmin, bounds.ymin], [bounds.xmin + bounds.width, bounds.ymin + bounds.height]])
            right_eye, left_eye = (image_size * (point.x, point.y) for point in location.relative_keypoints[:2])
            box = CropBox.from_points(corners * image_size, left_eye - right_eye).scale_and_shift_up(*correction)
            detections.append(FaceDetection(box, detection.score[0]))
        return detections

    def predict_mesh(self, crop: np.ndarray) -> np.ndarray | None:
        """Return the mesh in crop pixels, with shape (478, 3), or None if `crop` contains no face."""
        packet = self._mesh_network.process_image(crop, roi=self._full_crop_roi)
        if packet is None:
            return None
        points = np.frombuffer(packet_getter.get_proto(packet).SerializeToString(), LANDMARK_DTYPE)
        return np.stack([points["x"], points["y"], points["z"]], axis=1) * CROP_SIZE


@cache
def get_face_networks() -> FaceNetworks:
    """Return this process's networks, loading them on the first call."""
    return FaceNetworks()
