"""A `.boris` project, the only file that BORIS itself opens. It cannot store an apex or intensity runs."""

import gzip
import json
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from aufeat.errors import FileFormatError
from aufeat.facs.codes import FACS_CODES, INTENSITY_LETTERS, PREFIXES
from aufeat.facs.events import CoverageInterval, Label
from aufeat.formats.annotations import boris
from aufeat.formats.core.cell_values import MIN_INTENSITY_PHRASES
from aufeat.formats.core.columns import CODER_KEYS
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.spreadsheet import escape_formula
from aufeat.formats.core.tables import InputTable, check_file_size, normalize_heading
from aufeat.formats.core.timebase import Timebase

MAX_PROJECT_BYTES = 200 * 10**6
# A project is read by converting each observation to a table of aggregated events with these columns.
AGGREGATED_COLUMNS = [
    *("Observation id", "Media file", "Total length", "Coder", "Subject", "Behavior", "Modifiers"),
    *("Behavior type", "Start (s)", "Stop (s)", "Comment start", "Comment stop"),
]
CODER_VARIABLE = "Coder"
# Holds the media file's name in the library, which may differ from that of the linked video.
MEDIA_VARIABLE = "aufeat file"
# Holds the time of frame 0 in seconds, in a project that aufeat wrote.
FIRST_FRAME_VARIABLE = "aufeat first frame"
GZIP_SIGNATURE = b"\x1f\x8b"
PLAYER_COUNT = 8
JsonObject = dict[str, Any]


class _ProjectEvent(NamedTuple):
    """An element of an observation's `events` array, in the order of its JSON array."""

    time_seconds: float
    subject: str
    behavior: str
    modifiers: str
    comment: str


def read_file(path: Path) -> ImportDocument:
    """Read all observations of the project at `path`. Raise FileFormatError if it is malformed."""
    check_file_size(path, MAX_PROJECT_BYTES, "Export its events from BORIS.")
    document = ImportDocument()
    try:
        project = json.loads(_read_project_bytes(path))
        behaviors = project["behaviors_conf"].values()
        point_behaviors = {behavior["code"] for behavior in behaviors if "Point" in behavior["type"]}
        for observation_id, observation in project["observations"].items():
            location = f"{path.name}, {observation_id}"
            if observation["type"] == "IMAGES":
                document.omissions.append(f"{location} (It observes images. Use a table of image and score.)")
            else:
                document.merge_document(_read_observation(location, observation_id, observation, point_behaviors))
    except RecursionError:
        raise FileFormatError(
            f"{path.name}: The file is not a BORIS project: its JSON is nested too deeply. Save it again in BORIS."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileFormatError(
            f"{path.name}: The file is not a BORIS project, or it is cut off. Save it again in BORIS."
        ) from error
    if document.omissions and not document.records:
        raise FileFormatError(f"No observation can be imported: {'; '.join(document.omissions)}")
    return document


def _read_project_bytes(path: Path) -> bytes:
    """Return the JSON text of the project at `path`, decompressed if necessary."""
    with path.open("rb") as file:
        if file.read(len(GZIP_SIGNATURE)) != GZIP_SIGNATURE:
            return path.read_bytes()
    with gzip.open(path) as compressed_file:
        content = compressed_file.read(MAX_PROJECT_BYTES + 1)
    if len(content) > MAX_PROJECT_BYTES:
        raise FileFormatError(
            f"{path.name}: The project is larger than {MAX_PROJECT_BYTES // 10**6} MB. Export its events from BORIS."
        )
    return content


def _read_observation(
    location: str, observation_id: str, observation: JsonObject, point_behaviors: set[str]
) -> ImportDocument:
    """Read one observation. If a state has no stop, omit it all, because starts and stops may be paired wrongly."""
    converter = _ObservationConverter(observation_id, observation)
    rows = list(converter.generate_rows(point_behaviors))
    if converter.unclosed_behaviors:
        behaviors = ", ".join(converter.unclosed_behaviors)
        return ImportDocument(omissions=[f"{location} (An event of {behaviors} has no stop. Close it in BORIS.)"])
    lines = [AGGREGATED_COLUMNS, *([escape_formula(cell) for cell in row] for row in rows)]
    document = boris.read_table(InputTable(location, observation_id, [], AGGREGATED_COLUMNS, lines.__iter__), None)
    document.records = [replace(record, uses_file_clock=converter.uses_file_clock) for record in document.records]
    if observation["type"] == "MEDIA" and observation["file"].get("2"):
        document.notes.append(boris.SEVERAL_PLAYERS_NOTE)
    return document


class _ObservationConverter:
    """Converts an observation to rows of AGGREGATED_COLUMNS, with times relative to each event's media file."""

    def __init__(self, observation_id: str, observation: JsonObject) -> None:
        self._observation_id = observation_id
        variables = {
            normalize_heading(name): str(value) for name, value in observation.get("independent_variables", {}).items()
        }
        self._coder_name = next((variables[key] for key in CODER_KEYS if key in variables), "")
        self._library_name = variables.get(normalize_heading(MEDIA_VARIABLE))
        self._media_paths = observation["file"]["1"] if observation["type"] == "MEDIA" else []
        self._durations = [observation["media_info"]["length"][media_path] for media_path in self._media_paths]
        self._start_times = list(accumulate(self._durations[:-1], initial=float(observation.get("time offset", 0))))
        if self._media_paths and observation.get("media_creation_date_as_offset"):
            # BORIS adds the creation time of the file that is playing, in seconds since 1970, to each event.
            creation_times = observation["media_info"]["media_creation_time"]
            self._start_times = [
                start + float(creation_times[media_path])
                for start, media_path in zip(self._start_times, self._media_paths, strict=True)
            ]
        self._first_frame_seconds = float(variables.get(normalize_heading(FIRST_FRAME_VARIABLE)) or 0)
        self.uses_file_clock = self._library_name is None
        self.unclosed_behaviors: list[str] = []
        """Set by `generate_rows`."""
        # Newer versions of BORIS append a frame index to each event.
        self._events = [_ProjectEvent(*fields[: len(_ProjectEvent._fields)]) for fields in observation["events"]]

    def generate_rows(self, point_behaviors: set[str]) -> Iterator[list[str]]:
        """Yield one row per event. A state's start and stop have the same subject, behavior and modifiers."""
        open_states: dict[tuple[str, str, str], _ProjectEvent] = {}
        for event in sorted(self._events, key=lambda event: event.time_seconds):
            pairing_key = event.subject, event.behavior, event.modifiers
            if event.behavior in point_behaviors:
                yield self._create_row(event, None, "POINT")
            elif pairing_key in open_states:
                yield self._create_row(open_states.pop(pairing_key), event, "STATE")
            else:
                open_states[pairing_key] = event
        self.unclosed_behaviors = sorted({event.behavior for event in open_states.values()})

    def _create_row(self, start: _ProjectEvent, stop: _ProjectEvent | None, behavior_type: str) -> list[str]:
        media_index = max(0, bisect_right(self._start_times, start.time_seconds) - 1)
        offset_seconds = self._start_times[media_index] + self._first_frame_seconds
        if self._media_paths:
            media_name = self._library_name or self._media_paths[media_index]
            duration_text = str(self._durations[media_index])
        else:
            media_name = self._observation_id
            duration_text = ""
        return [
            self._observation_id,
            media_name,
            duration_text,
            self._coder_name,
            start.subject,
            start.behavior,
            start.modifiers,
            behavior_type,
            f"{start.time_seconds - offset_seconds:.3f}",
            f"{stop.time_seconds - offset_seconds:.3f}" if stop else "",
            start.comment,
            stop.comment if stop else "",
        ]


def write_file(path: Path, export: AnnotationExport) -> None:
    """Write a project for one media file, with one observation per coder."""
    timestamp = datetime.now().isoformat(timespec="seconds")
    sets_by_observation: dict[str, list[ExportedAnnotations]] = defaultdict(list)
    modifiers_by_behavior: dict[str, set[str]] = defaultdict(set)
    for annotations in export.annotation_sets:
        merged = replace(annotations, coverage_intervals=_merge_overlapping_intervals(annotations.coverage_intervals))
        if merged.items:
            sets_by_observation[boris.format_observation_id(merged)].append(merged)
        for item in merged.items:
            modifiers_by_behavior[boris.format_behavior(item)].add(boris.format_modifiers(item))

    subject_names = sorted({annotations.subject for annotations in export.annotation_sets})
    subjects = [{"key": "", "name": name, "description": ""} for name in subject_names]
    behaviors = [_encode_behavior(behavior, modifiers) for behavior, modifiers in sorted(modifiers_by_behavior.items())]
    variables = [
        {"label": name, "description": "", "type": "text", "default value": "", "possible values": ""}
        for name in (CODER_VARIABLE, MEDIA_VARIABLE, FIRST_FRAME_VARIABLE)
    ]
    project = {
        "project_format_version": "7.0",
        "project_name": export.media.name,
        "project_date": timestamp,
        "project_description": "",
        "time_format": "hh:mm:ss",
        "subjects_conf": dict(enumerate(subjects)),
        "behaviors_conf": dict(enumerate(behaviors)),
        "independent_variables": dict(enumerate(variables)),
        "observations": {
            observation_id: _encode_observation(annotation_sets, timestamp)
            for observation_id, annotation_sets in sets_by_observation.items()
        },
        "behavioral_categories": [],
        "behaviors_coding_map": [],
        "coding_map": {},
        "converters": {},
    }
    path.write_text(json.dumps(project), "ascii")


def _merge_overlapping_intervals(intervals: Sequence[CoverageInterval]) -> list[CoverageInterval]:
    """Merge overlapping intervals that have the same modifiers, whose starts and stops BORIS would pair wrongly."""
    groups: dict[object, list[CoverageInterval]] = defaultdict(list)
    for interval in sorted(intervals, key=lambda interval: interval.frame_range):
        group = groups[interval.kind, interval.codes, interval.min_intensity]
        if group and group[-1].last_frame >= interval.first_frame:
            group[-1] = replace(group[-1], last_frame=max(group[-1].last_frame, interval.last_frame))
        else:
            group.append(interval)
    return [interval for group in groups.values() for interval in group]


def _encode_observation(annotation_sets: Sequence[ExportedAnnotations], timestamp: str) -> JsonObject:
    """Return the observation for one coder's `annotation_sets`, which hold the faces of one media file."""
    media = annotation_sets[0].media
    video_path = media.linked_path.as_posix()
    timebase = Timebase(media.player_times)
    duration_seconds, fps = boris.compute_duration_and_fps(timebase)
    return {
        "type": "MEDIA",
        "date": timestamp,
        "description": "",
        "time offset": 0.0,
        "file": {str(player): [video_path] if player == 1 else [] for player in range(1, PLAYER_COUNT + 1)},
        "media_info": {
            "length": {video_path: duration_seconds},
            "fps": {video_path: fps},
            "hasVideo": {video_path: True},
            "hasAudio": {video_path: False},
            "offset": {"1": 0.0},
        },
        "independent_variables": {
            CODER_VARIABLE: annotation_sets[0].coder_name,
            MEDIA_VARIABLE: media.name,
            FIRST_FRAME_VARIABLE: str(media.first_frame_seconds),
        },
        "close_behaviors_between_videos": False,
        "events": _encode_events(annotation_sets, timebase),
    }


def _encode_events(annotation_sets: Sequence[ExportedAnnotations], timebase: Timebase) -> list[_ProjectEvent]:
    start_events = []
    stop_events = []
    for annotations in annotation_sets:
        for item in annotations.items:
            start, stop = timebase.convert_to_seconds(*item.frame_range)
            behavior = boris.format_behavior(item)
            modifiers = boris.format_modifiers(item)
            comment = item.note if isinstance(item, Label) else ""
            start_events.append(_ProjectEvent(start, annotations.subject, behavior, modifiers, comment))
            stop_events.append(_ProjectEvent(stop, annotations.subject, behavior, modifiers, ""))
    # The sort is stable, so a stop precedes a start at the same time.
    return sorted(stop_events + start_events, key=lambda event: event.time_seconds)


def _encode_behavior(behavior: str, used_modifiers: set[str]) -> JsonObject:
    """Return the ethogram entry of `behavior`, with the modifier sets that BORIS offers for it."""
    if behavior in boris.KIND_BY_COVERAGE_BEHAVIOR:
        modifier_sets = {
            "Codes": sorted({modifiers.rsplit("|", 1)[0] for modifiers in used_modifiers}),
            "Floor": list(MIN_INTENSITY_PHRASES.values()),
        }
    else:
        modifier_sets = {
            "Side": [boris.SIDE_MODIFIER_BY_PREFIX.get(prefix, prefix) for prefix in PREFIXES],
            "Intensity": list(INTENSITY_LETTERS),
            "Doubt": [boris.UNSURE_MODIFIER],
        }
    encoded_sets = [{"name": name, "type": 0, "values": values} for name, values in modifier_sets.items()]
    return {
        "type": "State event",
        "key": "",
        "code": behavior,
        "description": FACS_CODES[behavior].name if behavior in FACS_CODES else "",
        "category": "",
        "modifiers": dict(enumerate(encoded_sets)),
        "excluded": "",
        "coding map": "",
    }
