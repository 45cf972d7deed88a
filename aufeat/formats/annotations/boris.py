"""BORIS's exports of events: aggregated (one row per event) and tabular (START and STOP rows)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aufeat.errors import FileFormatError
from aufeat.facs.codes import format_intensity
from aufeat.facs.events import CoverageInterval, Label
from aufeat.formats.annotations.intensity_runs import format_intensity_runs, parse_intensity_runs
from aufeat.formats.core import cell_parsing, cell_values
from aufeat.formats.core.cell_parsing import is_missing, parse_seconds
from aufeat.formats.core.columns import CODER_KEYS, has_any_key
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations
from aufeat.formats.core.records import AnnotationRecord, AnnotationRecordKind, ImportDocument, Playlist
from aufeat.formats.core.spreadsheet import Cell, write_rows
from aufeat.formats.core.tables import InputRow, InputTable, add_error_location
from aufeat.formats.core.time_units import TimeUnit
from aufeat.formats.core.timebase import Timebase

EXPORT_COLUMNS = (
    *("Observation id", "Media file", "Total length", "FPS", "Coder", "Subject", "Behavior", "Behavioral category"),
    *("Modifiers", "Behavior type", "Start (s)", "Stop (s)", "Duration (s)", "Comment start", "Comment stop"),
    *("Apex start (s)", "Apex stop (s)", "Levels", "First frame (s)"),
)
# The normalized headings of `Start (s)`, `Stop (s)` and so on.
START_KEY = "starts"
STOP_KEY = "stops"
APEX_START_KEY = "apexstarts"
APEX_STOP_KEY = "apexstops"
TIME_OFFSET_KEY = "timeoffsets"
# Only aufeat writes these columns. Its times count from the first frame, once that frame's time is subtracted.
LEVELS_KEY = "levels"
FIRST_FRAME_KEY = "firstframes"
PLAYER_SEPARATOR = "|"
SEVERAL_PLAYERS_NOTE = "An observation has several cameras. Its labels are put on the video of player 1."
MEDIA_KEYS = ("mediafilename", "mediafile", "mediafilepath")
MEDIA_DURATION_KEYS = ("mediadurations", "totallength", "totalmedialength")

KIND_BY_COVERAGE_BEHAVIOR = {"(reviewed)": AnnotationRecordKind.REVIEWED, "(rejected)": AnnotationRecordKind.REJECTED}
# The prefixes A and B are also intensities, so as modifiers they are spelled out.
SIDE_MODIFIER_BY_PREFIX = {"A": "asymmetric", "B": "bottom"}
UNSURE_MODIFIER = "unsure"
# BORIS writes these for a modifier and a subject that were not chosen.
NO_MODIFIER = "None"
NO_SUBJECT = "No focal subject"


class _ParsedEvent(NamedTuple):
    row: InputRow
    """The row on which the event starts."""
    record: AnnotationRecord


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` is the header of an aggregated or a tabular export."""
    is_aggregated = START_KEY in keys and has_any_key(keys, ["observationid", "behaviortype"])
    is_tabular = "time" in keys and has_any_key(keys, ["status", "behaviortype"])
    return "behavior" in keys and (is_aggregated or is_tabular)


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read the events of all observations. BORIS always uses seconds, so `time_unit` is ignored."""
    return BorisTableReader(table).read_document()


class BorisTableReader:
    """Reads `table`, which the program called `program_name` wrote in one of BORIS's layouts."""

    def __init__(self, table: InputTable, program_name: str = "BORIS") -> None:
        self._program_name = program_name
        self._table = table
        self._modifier_columns = [column for column, key in enumerate(table.keys) if key.startswith("modifier")]
        self._value_texts_by_behavior: dict[str, set[str]] = defaultdict(set)

    def read_document(self) -> ImportDocument:
        events = self._read_aggregated_events() if START_KEY in self._table.keys else self._read_tabular_events()
        events_by_observation = defaultdict(list)
        for event in events:
            events_by_observation[self._get_cell(event.row, "observationid")].append(event)
        records = []
        for observation_events in events_by_observation.values():
            records += self._attach_playlist(observation_events)
        graded_behaviors = cell_values.find_graded_columns(self._value_texts_by_behavior)
        records = [
            record if record.score in graded_behaviors else cell_values.convert_one_to_present(record)
            for record in records
        ]
        notes = cell_values.describe_ambiguous_columns(self._value_texts_by_behavior)
        if any(PLAYER_SEPARATOR in self._get_cell(rows[0].row, *MEDIA_KEYS) for rows in events_by_observation.values()):
            notes.append(SEVERAL_PLAYERS_NOTE)
        return ImportDocument([self._program_name], ["seconds"], records, notes=notes)

    def _attach_playlist(self, events: list[_ParsedEvent]) -> list[AnnotationRecord]:
        """Return one observation's records in time order. Its times count through all of its media files."""
        events = sorted(events, key=lambda event: event.record.time_range or (0, 0))
        first_row = events[0].row
        with add_error_location(first_row.location):
            duration_seconds = self._read_observation_duration(first_row)
        media_names = tuple(dict.fromkeys(event.record.media_name for event in events))
        playlist = Playlist(media_names, duration_seconds) if duration_seconds else None
        return [replace(event.record, playlist=playlist) for event in events]

    def _read_aggregated_events(self) -> Iterator[_ParsedEvent]:
        for row in self._table.iter_rows():
            with add_error_location(row.location):
                start = self._read_time(row, START_KEY)
                if not is_missing(self._get_cell(row, STOP_KEY)):
                    stop = self._read_time(row, STOP_KEY)
                elif self._get_cell(row, "behaviortype").upper() == "STATE":
                    raise FileFormatError("The event has no stop. Close it in BORIS, and export again.")
                else:
                    stop = start
                record = self._read_record(row, start, stop)
            yield _ParsedEvent(row, record)

    def _read_tabular_events(self) -> Iterator[_ParsedEvent]:
        """Pair each STOP row with the START row of the same observation, subject, behavior and modifiers."""
        pairing_columns = [self._table.find_column(key) for key in ("subject", "behavior", "eventlog")]
        pairing_columns.append(self._table.find_column("observationid", "observation"))
        pairing_columns += self._modifier_columns
        open_start_rows: dict[tuple[str, ...], InputRow] = {}
        for row in self._table.iter_rows():
            with add_error_location(row.location):
                status = self._get_cell(row, "status", "behaviortype").upper().removeprefix("STATE ")
                pairing_key = tuple(row[column] for column in pairing_columns)
                time_seconds = self._read_time(row, "time")
                if status not in ("START", "STOP", "POINT"):
                    raise FileFormatError(f"The status must be START, STOP or POINT, not “{status}”.")
                is_open = pairing_key in open_start_rows
                if (status == "START" and is_open) or (status == "STOP" and not is_open):
                    raise FileFormatError(
                        f"This {status} has no partner. Pair it in {self._program_name}, and export again."
                    )
                if status == "START":
                    open_start_rows[pairing_key] = row
                    continue
                start_row = open_start_rows.pop(pairing_key) if status == "STOP" else row
                record = self._read_record(start_row, self._read_time(start_row, "time"), time_seconds)
            yield _ParsedEvent(start_row, record)
        if open_start_rows:
            location = next(iter(open_start_rows.values())).location
            raise FileFormatError(
                f"{location}: This START has no STOP. Close it in {self._program_name}, and export again."
            )

    def _read_record(self, row: InputRow, start: float, stop: float) -> AnnotationRecord:
        behavior = self._get_cell(row, "behavior")
        if not behavior:
            raise FileFormatError("The row has no behavior. Give it one, or remove the row.")
        subject = self._get_cell(row, "subject")
        record = AnnotationRecord(
            location=row.location,
            media_name=self._read_media_name(row),
            subject="" if subject.casefold() == NO_SUBJECT.casefold() else subject,
            coder_name=self._read_coder_name(row),
            score=behavior,
            time_range=(start, stop),
            uses_file_clock=LEVELS_KEY not in self._table.keys,
            intensity_runs=parse_intensity_runs(self._get_cell(row, LEVELS_KEY)),
        )
        modifiers = [modifier.strip() for column in self._modifier_columns for modifier in row[column].split("|")]
        if behavior.lower() in KIND_BY_COVERAGE_BEHAVIOR:
            record = replace(record, kind=KIND_BY_COVERAGE_BEHAVIOR[behavior.lower()])
            return cell_values.apply_coverage_fields(record, "+".join(modifiers))
        if not is_missing(self._get_cell(row, APEX_START_KEY)):
            apex_range = self._read_time(row, APEX_START_KEY), self._read_time(row, APEX_STOP_KEY)
            record = replace(record, apex_range=apex_range)
        selections = [selection for modifier in modifiers for selection in _split_selections(modifier)]
        record, other_modifiers = self._apply_modifiers(record, selections)
        comments = [
            row.get_unstripped_text(self._table.find_column(key)) for key in ("commentstart", "comment", "commentstop")
        ]
        return replace(record, note="; ".join(filter(None, [*comments, *other_modifiers])))

    def _apply_modifiers(self, record: AnnotationRecord, modifiers: list[str]) -> tuple[AnnotationRecord, list[str]]:
        """Apply the modifiers that are cell values or sides. Return the new record and the other modifiers."""
        modifiers = [modifier for modifier in modifiers if not is_missing(modifier)]
        is_facs_behavior = bool(cell_parsing.try_parse_score(record.score))
        other_modifiers = []
        for modifier in modifiers:
            # Among several modifiers, yes or no may answer any question, so it does not state presence.
            is_answer = len(modifiers) > 1 and modifier.isalpha() and modifier.lower() in cell_parsing.BOOLEAN_WORDS
            value = None if is_answer else cell_values.try_parse_value(modifier, is_strict=is_facs_behavior)
            if value is not None:
                record = cell_values.apply_value(record, value)
                self._value_texts_by_behavior[record.score].add(modifier)
            elif modifier.lower() in cell_parsing.PREFIX_BY_SIDE_WORD:
                record = replace(record, prefix=cell_parsing.parse_side(modifier))
            else:
                other_modifiers.append(modifier)
        return record, other_modifiers

    def _get_cell(self, row: InputRow, *candidate_keys: str) -> str:
        return row[self._table.find_column(*candidate_keys)]

    def _read_time(self, row: InputRow, key: str) -> float:
        """Return the time in column `key`, in seconds, less the observation's time offset."""
        time_seconds = parse_seconds(self._get_cell(row, key))
        time_seconds -= parse_seconds(self._get_cell(row, FIRST_FRAME_KEY) or "0")
        offset_text = self._get_cell(row, TIME_OFFSET_KEY) or self._table.get_preamble_value(TIME_OFFSET_KEY)
        return time_seconds if is_missing(offset_text) else time_seconds - parse_seconds(offset_text)

    def _read_media_name(self, row: InputRow) -> str:
        media_name = self._get_cell(row, *MEDIA_KEYS, "observation")
        media_name = _select_first_player(media_name) or self._table.get_preamble_value("player1")
        return self._table.default_media_name if is_missing(media_name) else media_name

    def _read_coder_name(self, row: InputRow) -> str:
        preamble_names = (self._table.get_preamble_value(key) for key in CODER_KEYS)
        return self._get_cell(row, *CODER_KEYS) or next(filter(None, preamble_names), "")

    def _read_observation_duration(self, row: InputRow) -> float | None:
        text = _select_first_player(self._get_cell(row, *MEDIA_DURATION_KEYS))
        if is_missing(text):
            return None
        return sum(parse_seconds(duration.strip()) for duration in text.split(";"))


def _select_first_player(text: str) -> str:
    """Return the part of a cell that describes player 1, whose clock an observation's times follow."""
    return text.partition(PLAYER_SEPARATOR)[0].strip()


def _split_selections(modifier: str) -> list[str]:
    """Split a multiple selection such as `L,C`. A decimal number, or text with no side or value, stays whole."""
    selections = [selection.strip() for selection in re.split(r"(?<!\d),|,(?!\d)", modifier)]
    has_known_selection = any(
        selection.lower() in cell_parsing.PREFIX_BY_SIDE_WORD
        or cell_values.try_parse_value(selection, is_strict=False) is not None
        for selection in selections
    )
    return selections if has_known_selection else [modifier]


def format_observation_id(annotations: ExportedAnnotations) -> str:
    """Return the id of the observation that holds one coder's annotations of one media file."""
    return f"{annotations.media.name} by {annotations.coder_name}"


def compute_duration_and_fps(timebase: Timebase) -> tuple[float, float]:
    """Return the duration in seconds and the mean frame rate, both rounded to three decimals."""
    start, _ = timebase.convert_to_seconds(0, 0)
    return round(timebase.duration_seconds, 3), round(timebase.frame_count / (timebase.duration_seconds - start), 3)


def format_behavior(item: Label | CoverageInterval) -> str:
    return item.code if isinstance(item, Label) else f"({item.kind})"


def format_modifiers(item: Label | CoverageInterval) -> str:
    """Return `side|intensity|unsure` for a label, or `codes|minimum intensity` for a coverage interval."""
    if isinstance(item, CoverageInterval):
        return "|".join(cell_values.format_coverage_fields(item))
    side = SIDE_MODIFIER_BY_PREFIX.get(item.prefix, item.prefix or NO_MODIFIER)
    intensity = format_intensity(item.intensity) if item.intensity else NO_MODIFIER
    uncertainty = UNSURE_MODIFIER if item.is_unsure else NO_MODIFIER
    return f"{side}|{intensity}|{uncertainty}"


def write_file(path: Path, export: AnnotationExport) -> None:
    """Write a table of aggregated events, with extra columns for the apex and the intensity runs."""
    write_rows(path, _generate_rows(export.annotation_sets))


def _generate_rows(annotation_sets: Iterable[ExportedAnnotations]) -> Iterator[Sequence[Cell]]:
    yield EXPORT_COLUMNS
    for annotations in annotation_sets:
        timebase = Timebase(annotations.media.player_times)
        frame_timebase = Timebase(annotations.media.times)
        duration_seconds, fps = compute_duration_and_fps(timebase)
        observation_cells: dict[str, Cell] = {
            "Observation id": format_observation_id(annotations),
            "Media file": annotations.media.name,
            "Total length": duration_seconds,
            "FPS": fps,
            "Coder": annotations.coder_name,
            "Subject": annotations.subject,
            "First frame (s)": annotations.media.first_frame_seconds,
        }
        for item in annotations.items:
            cells = observation_cells | _encode_item(item, timebase)
            if isinstance(item, Label):
                cells["Levels"] = format_intensity_runs(item, frame_timebase)
            yield [cells.get(column, "") for column in EXPORT_COLUMNS]


def _encode_item(item: Label | CoverageInterval, timebase: Timebase) -> dict[str, Cell]:
    start, stop = timebase.convert_to_seconds(*item.frame_range)
    cells: dict[str, Cell] = {
        "Behavior": format_behavior(item),
        "Modifiers": format_modifiers(item),
        "Behavior type": "STATE",
        "Start (s)": start,
        "Stop (s)": stop,
        "Duration (s)": round(stop - start, 3),
    }
    if isinstance(item, Label):
        apex_start, apex_stop = timebase.convert_to_seconds(item.apex_start, item.apex_end)
        cells["Comment start"] = item.note
        cells["Apex start (s)"] = apex_start
        cells["Apex stop (s)"] = apex_stop
    return cells
