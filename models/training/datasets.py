"""The starter's training examples, from rendered clips and from photos of real people."""

import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from aufeat.facs.codes import LATERALIZED_CODES, MAX_INTENSITY, STARTER_CODES, format_au_code
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.features.cosine_window import CosineWindow
from aufeat.features.vector import FEATURE_COUNT, build_feature_vectors
from aufeat.learn.fitting import TrainingExamples
from aufeat.tracking.pipeline import track_file
from aufeat.tracking.tracks import FaceTrack
from models.training.augmentation import AugmentedImages, augment_photos, compute_intensity_bounds

SCORING_WINDOW = CosineWindow(duration_seconds=0.7, basis_count=5)
FRAME_STRIDE = 3
SECONDS_PER_EXAMPLE = 0.12
MIN_NEUTRAL_FRAME_COUNT = 30
# The total weight of each kind of photo example, relative to that of all rendered frames.
SMILE_WEIGHT = 0.15
NEUTRAL_WEIGHT = 0.5
AUGMENTED_RELATIVE_WEIGHT = 0.4
AUGMENTED_SINGLE_FRAME_WEIGHT = 2.0
SMILES_PER_PERSON = 10
# The probability that an expression is added to its own person's neutral face, as opposed to a random photo's.
RENDER_SAME_PERSON_PROBABILITY = 0.25
SMILE_SAME_PERSON_PROBABILITY = 0.5
# These are unknown in a smiling photo. Any other AU that smiles.csv does not list is assumed to be absent.
UNKNOWN_SMILE_CODES = ("AU07", "AU10", "AU14", "AU26")
# Every smiling photo was posed as a smile, so even a faint AU12 counts as present.
MIN_SMILE_INTENSITY = 2
ASYMMETRY_SIGNS = {"L": 1, "R": -1}


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def get_clip_path(data_directory: Path, person: str) -> Path:
    return data_directory / "avatars" / "clips" / f"{person}.mp4"


def get_photo_path(data_directory: Path, expression: str, person: str) -> Path:
    """Return the path of a London Set photo. `expression` is "neutral" or "smiling"."""
    return data_directory / "london" / expression / f"{person}.jpg"


@dataclass(frozen=True)
class RenderedClip:
    """A tracked clip of an avatar, with the renderer's labels."""

    person: str
    face_track: FaceTrack
    intensities: np.ndarray
    """Shape (frames of the clip, STARTER_CODES)."""
    events: list[dict[str, str]]

    @classmethod
    def load_clip(cls, data_directory: Path, cache_directory: Path, person: str) -> "RenderedClip":
        path = get_clip_path(data_directory, person)
        frame_rows = read_csv_rows(path.with_suffix(".frames.csv"))
        intensities = np.array([[int(row[code]) for code in STARTER_CODES] for row in frame_rows])
        face_track = track_file(path, cache_directory / "avatars" / person, durable=False).face_tracks[0]
        return cls(person, face_track, intensities, read_csv_rows(path.with_suffix(".events.csv")))

    @property
    def times(self) -> np.ndarray:
        """Of the tracked frames, in seconds."""
        return self.face_track.media_tracks.times[self.face_track.frame_indices]

    @property
    def tracked_intensities(self) -> np.ndarray:
        return self.intensities[self.face_track.frame_indices]

    @cached_property
    def neutral_vector(self) -> np.ndarray:
        """The mean feature vector of the frames without an AU, or of the least active ones if those are too few."""
        activity = self.tracked_intensities.sum(1)
        frame_count = max(MIN_NEUTRAL_FRAME_COUNT, (activity == 0).sum())
        neutral_rows = self.face_track.read_rows()[np.argsort(activity, kind="stable")[:frame_count]]
        return build_feature_vectors(neutral_rows).mean(0)

    @cached_property
    def examples(self) -> TrainingExamples:
        """The smoothed differences from the neutral face, on every FRAME_STRIDE-th tracked frame."""
        row_indices = np.arange(0, len(self.times), FRAME_STRIDE)
        coefficients = SCORING_WINDOW.transform(self.compute_neutral_differences(), self.times, row_indices)
        bounds = IntensityBounds.from_intensities(self.tracked_intensities[row_indices])
        return _create_examples(SCORING_WINDOW.centre_weights @ coefficients, bounds, 1, SECONDS_PER_EXAMPLE)

    def compute_neutral_differences(self) -> np.ndarray:
        return build_feature_vectors(self.face_track.read_rows()) - self.neutral_vector

    def compute_asymmetries(self) -> np.ndarray:
        """Return the intensity on the left minus that on the right, with shape (examples, LATERALIZED_CODES)."""
        asymmetries = np.zeros((len(self.intensities), len(LATERALIZED_CODES)))
        for event in self.events:
            if event["side"]:
                code = format_au_code(int(event["au"]))
                frames = slice(int(event["onset"]), int(event["offset"]) + 1)
                intensities = self.intensities[frames, STARTER_CODES.index(code)]
                asymmetries[frames, LATERALIZED_CODES.index(code)] = intensities * ASYMMETRY_SIGNS[event["side"]]
        return asymmetries[self.face_track.frame_indices][::FRAME_STRIDE]


@dataclass(frozen=True)
class PhotoDataset:
    """The feature vectors and labels of photos. The first axis of every array is the person."""

    neutral_vectors: np.ndarray
    smile_vectors: np.ndarray
    smile_bounds: IntensityBounds
    augmented_vectors: np.ndarray
    """Shape (people, sessions, images, features): see `augmentation`."""
    augmented_strengths: np.ndarray
    """Shape (people, sessions, images, STARTER_CODES)."""

    @classmethod
    def load_photos(cls, data_directory: Path, cache_directory: Path, people: list[str]) -> "PhotoDataset":
        neutral_vectors = _load_photo_vectors(data_directory, cache_directory, "neutral", people)
        smile_vectors = _load_photo_vectors(data_directory, cache_directory, "smiling", people)
        augmented = [
            _load_augmented_images(data_directory, cache_directory, person)
            for person in tqdm(people, "Augmenting photos")
        ]
        return cls(
            neutral_vectors=neutral_vectors,
            smile_vectors=smile_vectors,
            smile_bounds=_load_smile_bounds(people),
            augmented_vectors=np.array([images.vectors for images in augmented]),
            augmented_strengths=np.array([images.strengths for images in augmented]),
        )

    def __len__(self) -> int:
        return len(self.neutral_vectors)

    def __getitem__(self, people: np.ndarray) -> "PhotoDataset":
        """Select `people` by a mask or an index array."""
        return PhotoDataset(
            neutral_vectors=self.neutral_vectors[people],
            smile_vectors=self.smile_vectors[people],
            smile_bounds=self.smile_bounds[people],
            augmented_vectors=self.augmented_vectors[people],
            augmented_strengths=self.augmented_strengths[people],
        )

    @property
    def session_neutral_vectors(self) -> np.ndarray:
        """Shape (people, sessions, features)."""
        return self.augmented_vectors[:, :, 0]

    def compute_augmented_differences(self, reference: np.ndarray) -> tuple[np.ndarray, IntensityBounds]:
        """Return `augmented_vectors` minus `reference`, with one row per image, and the images' labels."""
        differences = (self.augmented_vectors - reference).reshape(-1, FEATURE_COUNT)
        return differences, compute_intensity_bounds(self.augmented_strengths, self.smile_bounds)


def build_relative_examples(clips: list[RenderedClip], photos: PhotoDataset) -> TrainingExamples:
    """Return each face's differences from its own neutral face. The rendered examples come first."""
    rendered = [clip.examples for clip in clips]
    smile_differences = photos.smile_vectors - photos.neutral_vectors
    smiles = _create_weighted_examples(smile_differences, photos.smile_bounds, SMILE_WEIGHT, rendered)
    differences, bounds = photos.compute_augmented_differences(photos.session_neutral_vectors[:, :, None])
    augmented = _create_weighted_examples(differences, bounds, AUGMENTED_RELATIVE_WEIGHT, rendered)
    return TrainingExamples.concatenate([*rendered, smiles, augmented])


def build_single_frame_examples(
    clips: list[RenderedClip],
    photos: PhotoDataset,
    average_face: np.ndarray,
    smile_weight: float = SMILE_WEIGHT,
    neutral_weight: float = NEUTRAL_WEIGHT,
) -> TrainingExamples:
    """Return differences from `average_face`, for scoring without a neutral face. The rendered examples come first.

    They are real people's neutral faces: plus a rendered expression, plus a real smile, unchanged, and augmented.
    """
    rng = np.random.default_rng(0)
    identities = photos.neutral_vectors - average_face
    rendered = []
    for clip in clips:
        expressions = clip.examples.inputs
        sampled_identities = identities[rng.integers(len(photos), size=len(expressions))]
        same_person_mask = rng.random(len(expressions)) < RENDER_SAME_PERSON_PROBABILITY
        sampled_identities[same_person_mask] = clip.neutral_vector - average_face
        inputs = sampled_identities + expressions
        rendered.append(_create_examples(inputs, clip.examples.bounds, 0, SECONDS_PER_EXAMPLE))

    smile_indices = np.tile(np.arange(len(photos)), SMILES_PER_PERSON)
    same_person_mask = rng.random(len(smile_indices)) < SMILE_SAME_PERSON_PROBABILITY
    identity_indices = np.where(same_person_mask, smile_indices, rng.permutation(smile_indices))
    smile_inputs = identities[identity_indices] + (photos.smile_vectors - photos.neutral_vectors)[smile_indices]
    smiles = _create_weighted_examples(smile_inputs, photos.smile_bounds[smile_indices], smile_weight, rendered)

    neutral_bounds = IntensityBounds.from_intensities(np.zeros((len(photos), len(STARTER_CODES))))
    neutrals = _create_weighted_examples(identities, neutral_bounds, neutral_weight, rendered)
    differences, bounds = photos.compute_augmented_differences(average_face)
    augmented = _create_weighted_examples(differences, bounds, AUGMENTED_SINGLE_FRAME_WEIGHT, rendered)
    return TrainingExamples.concatenate([*rendered, smiles, neutrals, augmented])


def _load_photo_vectors(data_directory: Path, cache_directory: Path, expression: str, people: list[str]) -> np.ndarray:
    vectors = []
    for person in people:
        path = get_photo_path(data_directory, expression, person)
        media_tracks = track_file(path, cache_directory / "london" / expression / person, durable=False)
        vectors.append(build_feature_vectors(media_tracks.face_tracks[0].read_rows()))
    return np.concatenate(vectors)


def _load_augmented_images(data_directory: Path, cache_directory: Path, person: str) -> AugmentedImages:
    cache_path = cache_directory / "london" / f"{person}-augmented.npz"
    if not cache_path.exists():
        neutral_path = get_photo_path(data_directory, "neutral", person)
        smiling_path = get_photo_path(data_directory, "smiling", person)
        images = augment_photos(neutral_path, smiling_path, seed=int(person))
        np.savez(cache_path, vectors=images.vectors, strengths=images.strengths)
    with np.load(cache_path) as arrays:
        return AugmentedImages(arrays["vectors"], arrays["strengths"])


def _load_smile_bounds(people: list[str]) -> IntensityBounds:
    """Read smiles.csv. Its intensities are model-labelled, so a nonzero one is only a lower bound. Empty is unknown."""
    rows_by_person = {row.pop("person"): row for row in read_csv_rows(Path(__file__).with_name("smiles.csv"))}
    lower = np.zeros((len(people), len(STARTER_CODES)), np.int8)
    upper = np.zeros_like(lower)
    upper[:, [STARTER_CODES.index(code) for code in UNKNOWN_SMILE_CODES]] = MAX_INTENSITY
    for person_index, person in enumerate(people):
        for code, intensity in rows_by_person[person].items():
            min_intensity = MIN_SMILE_INTENSITY if code == "AU12" else 0
            lower[person_index, STARTER_CODES.index(code)] = max(int(intensity or 0), min_intensity)
            upper[person_index, STARTER_CODES.index(code)] = 0 if intensity == "0" else MAX_INTENSITY
    # If the lips are closed, the upper lip cannot be raised far.
    upper[upper[:, STARTER_CODES.index("AU25")] == 0, STARTER_CODES.index("AU10")] = 0
    return IntensityBounds(lower, upper, np.ones(lower.shape, bool))


def _create_examples(
    inputs: np.ndarray, bounds: IntensityBounds, neutral_confidence: float, duration_seconds: float
) -> TrainingExamples:
    count = len(inputs)
    return TrainingExamples(inputs, np.full(count, neutral_confidence), np.full(count, duration_seconds), bounds)


def _create_weighted_examples(
    inputs: np.ndarray, bounds: IntensityBounds, relative_weight: float, rendered: list[TrainingExamples]
) -> TrainingExamples:
    """Return examples whose total duration is `relative_weight` times that of `rendered`, with its confidence."""
    duration_seconds = relative_weight * sum(examples.duration_seconds.sum() for examples in rendered) / len(inputs)
    return _create_examples(inputs, bounds, rendered[0].neutral_confidence[0], duration_seconds)
