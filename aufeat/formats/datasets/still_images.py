"""A data set of still images, such as CFEE: a table of image and score, with the images in or below its directory."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.records import DatasetRecording, ImportDocument


def add_referenced_images(document: ImportDocument, listing: DirectoryListing) -> None:
    """Add a recording to `document` for each image name that matches exactly one image in `listing`.

    The record's subject becomes the person's name, unless it is a face index.
    """
    subject_by_media_name = {
        record.media_name: record.subject for record in document.records if record.time_range is None
    }
    if not subject_by_media_name:
        return
    paths_by_name = _index_images_by_name(listing)
    for media_name, subject in subject_by_media_name.items():
        matching_paths = paths_by_name.get(PureWindowsPath(media_name).as_posix().casefold(), [])
        if len(matching_paths) == 1:
            person_name = "" if subject.startswith("face ") else subject
            document.recordings[media_name] = DatasetRecording(matching_paths[0], person_name)
    if any(not recording.person_name for recording in document.recordings.values()):
        document.notes.append("Images with no person cannot train a model. Add a column called person, or name them.")


def _index_images_by_name(listing: DirectoryListing) -> dict[str, list[Path]]:
    """Index each image by its case-folded name, with and without its directory and suffix."""
    paths_by_name = defaultdict(list)
    for path in listing.image_paths:
        relative_path = path.relative_to(listing.directory)
        for name in {relative_path.as_posix(), relative_path.with_suffix("").as_posix(), path.name, path.stem}:
            paths_by_name[name.casefold()].append(path)
    return paths_by_name
