"""Resolve the names in imported files to the study's media files, faces, codes and coders."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from aufeat.errors import NotFoundError
from aufeat.facs.notation import ScoreTerm, format_score, normalize_custom_code
from aufeat.formats.core import cell_parsing
from aufeat.formats.core.records import ImportDocument, is_suggestions_coder_name
from aufeat.study.importing.options import SKIP_TARGET, WILDCARD_NAME, NameCategory, NameMapping
from aufeat.study.library import coding_scheme
from aufeat.study.library.coders import get_coder_names
from aufeat.study.library.media_files import MediaFile
from aufeat.study.library.media_finder import MediaFileFinder, split_folded_path
from aufeat.study.library.names import fold_name, normalize_name
from aufeat.study.library.people import get_person_names_by_face
from aufeat.study.storage.workspace import Workspace

FACE_SUBJECT_PATTERN = re.compile(r"face (\d+)")


@dataclass
class ImportedName:
    """A name in an imported file, and what it resolves to."""

    category: NameCategory
    text: str
    """As the file spells it. Empty if the file gives no name."""
    target: str | None
    """None if the name is unknown, and SKIP_TARGET if the user excluded it."""
    use_count: int = 0


class NameResolver:
    """Resolves the names in `document`, giving precedence to the user's `name_mapping`.

    The `resolve_*` methods return None or [] for a name that is unknown or skipped. `names` distinguishes the two.
    """

    def __init__(self, workspace: Workspace, document: ImportDocument, name_mapping: NameMapping) -> None:
        self.names: dict[tuple[NameCategory, str], ImportedName] = {}
        self.new_codes: list[str] = []
        """The custom codes that the import must add to the study."""
        self._workspace = workspace
        self._name_mapping = name_mapping
        self._recordings = document.recordings
        self._custom_codes = tuple(
            code for code in coding_scheme.get_known_codes(workspace) if not re.fullmatch(r"AU\d\d", code)
        )
        self._coder_by_folded_name = {name.casefold(): name for name in get_coder_names(workspace).values()}
        self._finder = MediaFileFinder(workspace)
        self._unique_name_by_id = {media_file.id: name for name, media_file in self._finder.media_files_by_name.items()}
        self._matched_media_files = _match_media_files(self._finder, document)
        self._subjects_by_media_name: dict[str, set[str]] = defaultdict(set)
        for record in document.records:
            self._subjects_by_media_name[record.media_name].add(record.subject)
        self._person_names_by_media_id: dict[int, dict[int, str]] = {}

    def resolve_media_file(self, media_name: str) -> MediaFile | None:
        """Return the media file for `media_name`. Raise NotFoundError if it is mapped to a name not in the library."""
        matched_file = self._matched_media_files[media_name]
        default_target = None
        if matched_file:
            default_target = self._unique_name_by_id[matched_file.id]
        elif media_name in self._recordings:
            default_target = media_name
        target = self._resolve_name(NameCategory.MEDIA, media_name, default_target)
        if not target:
            return None
        if target == default_target:
            return matched_file
        mapped_file = self._finder.find_media_file(target)
        if mapped_file is None:
            raise NotFoundError(
                f"The library has no unique file named “{target}”. Write its name as the Library page does."
            )
        return mapped_file

    def find_playlist_file(self, media_name: str) -> MediaFile | None:
        """Return the media file for `media_name` even if it is skipped, without counting a use of the name."""
        target = self._name_mapping.get((NameCategory.MEDIA, media_name))
        if target:
            return self._finder.find_media_file(target)
        matched_file = self._matched_media_files[media_name]
        if matched_file or target == SKIP_TARGET:
            return matched_file
        return self._finder.find_media_file(self._name_mapping.get((NameCategory.MEDIA, WILDCARD_NAME), SKIP_TARGET))

    def resolve_face(self, media_file: MediaFile, media_name: str, subject: str) -> int | None:
        """Return the face index for `subject`. Raise NotFoundError if it is mapped to a face that does not exist."""
        candidates = self._find_candidate_faces(media_file, media_name, subject)
        is_unambiguous = len(candidates) == 1 and candidates[0] in media_file.face_indices
        target = self._resolve_name(NameCategory.FACE, subject, str(candidates[0]) if is_unambiguous else None)
        if not target:
            return None
        if not target.isdecimal() or int(target) not in media_file.face_indices:
            available_faces = ", ".join(map(str, media_file.face_indices))
            raise NotFoundError(f"{media_file.name} has no face {target}. Choose one of: {available_faces}.")
        return int(target)

    def resolve_coder(self, coder_name: str) -> str | None:
        """Return the coder's name in the spelling that the study, or an earlier record, already uses."""
        default_target = None if is_suggestions_coder_name(coder_name) else coder_name
        target = self._resolve_name(NameCategory.CODER, coder_name, default_target) or ""
        return self._coder_by_folded_name.setdefault(fold_name(target), normalize_name(target)) or None

    def resolve_terms(self, score: str) -> list[ScoreTerm]:
        """Return the terms of `score`, with each code replaced by its target."""
        terms = []
        for text in cell_parsing.split_score(score):
            parsed_terms = cell_parsing.try_parse_score(text, self._custom_codes)
            if parsed_terms and (NameCategory.CODE, text) not in self._name_mapping:
                # A mapping of the bare code keeps the term's side and intensity.
                [parsed_term] = parsed_terms
                target = self._resolve_name(NameCategory.CODE, parsed_term.code, parsed_term.code)
                terms += [replace(parsed_term, code=term.code) for term in self._parse_code_target(target)]
            else:
                default_target = None if parsed_terms is None else format_score(parsed_terms)
                terms += self._parse_code_target(self._resolve_name(NameCategory.CODE, text, default_target))
        return terms

    def _resolve_name(self, category: NameCategory, text: str, default_target: str | None) -> str | None:
        """Return the mapped target, or else `default_target`, or else the wildcard's, and record the use."""
        fallback_target = default_target or self._name_mapping.get((category, WILDCARD_NAME))
        target = self._name_mapping.get((category, text), fallback_target)
        name = self.names.setdefault((category, text), ImportedName(category, text, target))
        name.use_count += 1
        if target is None:  # A subject may be known in one media file and unknown in another.
            name.target = None
        return target

    def _find_candidate_faces(self, media_file: MediaFile, media_name: str, subject: str) -> list[int]:
        if match := FACE_SUBJECT_PATTERN.match(subject):
            return [int(match[1])]
        if media_file.id not in self._person_names_by_media_id:
            self._person_names_by_media_id[media_file.id] = get_person_names_by_face(self._workspace, media_file.id)
        named_faces = [
            face_index
            for face_index, person_name in self._person_names_by_media_id[media_file.id].items()
            if person_name.casefold() == subject.casefold()
        ]
        if named_faces or len(self._subjects_by_media_name[media_name]) > 1:
            return named_faces
        # The labels of a data set are about each recording's main face.
        return list(media_file.face_indices[:1] if media_name in self._recordings else media_file.face_indices)

    def _parse_code_target(self, target: str | None) -> list[ScoreTerm]:
        """Parse `target` as a score, or else register it as a new custom code."""
        if not target:
            return []
        terms = cell_parsing.try_parse_score(target, self._custom_codes)
        if terms is not None:
            return terms
        code = normalize_custom_code(target)
        for new_code in self.new_codes:
            if new_code.lower() == code.lower():
                return [ScoreTerm(new_code)]
        self.new_codes.append(code)
        return [ScoreTerm(code)]


def _match_media_files(finder: MediaFileFinder, document: ImportDocument) -> dict[str, MediaFile | None]:
    """Match each media name in `document` with the library: recordings by their path, and others by their name."""
    media_file_by_path = {media_file.path: media_file for media_file in finder.media_files_by_name.values()}
    matches = {name: media_file_by_path.get(str(recording.path)) for name, recording in document.recordings.items()}
    media_names = {record.media_name for record in document.records}
    media_names |= {score_table.media_name for score_table in document.score_tables}
    candidates = {name: finder.find_media_file(name) for name in media_names - matches.keys()}

    # P01/clip.mp4 and P02/clip.mp4 cannot both be the library's only clip.mp4, so neither is matched.
    directory_names_by_id = defaultdict(set)
    for name, media_file in candidates.items():
        directory_names = split_folded_path(name)[:-1]
        if media_file and directory_names:
            directory_names_by_id[media_file.id].add(directory_names[-1])
    for name, media_file in candidates.items():
        is_ambiguous = media_file is not None and len(directory_names_by_id[media_file.id]) > 1
        matches[name] = None if is_ambiguous else media_file
    return matches
