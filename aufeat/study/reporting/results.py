"""A study's action rates and PSPI by person and condition, from the coders and from a suggestion source."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
import pandas as pd

from aufeat.errors import InvalidInputError
from aufeat.facs import measures, notation
from aufeat.facs.bootstrap import sum_by_group
from aufeat.facs.codes import FACS_CODES
from aufeat.facs.measures import ActionTotals, PspiTotals
from aufeat.facs.rating import Rating
from aufeat.study.agreement import face_summaries
from aufeat.study.agreement.face_summaries import FaceSummaries, RecordTuples, SummarySpec
from aufeat.study.agreement.raters import FaceRaters, get_rated_codes
from aufeat.study.library import coding_scheme
from aufeat.study.predictors import source_registry
from aufeat.study.predictors.source import SuggestionSource
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding
from aufeat.utils.progress import ProgressCallback, ignore_progress

DEFAULT_COMBINATIONS = [["AU06", "AU12"], ["AU01", "AU02"]]
MAX_COMBINATION_COUNT = 50
PHOTO_MEASURES = ("photo_count", "photo_fraction", "mean_photo_pspi")
# These give the amount of data. They are not averaged over people.
SAMPLE_SIZE_MEASURES = ("minutes", "event_count", "photo_count")
# Only some people may have these measures, so the summary by condition counts those who do.
OPTIONAL_MEASURES = (
    "events_per_minute",
    "mean_event_seconds",
    "mean_intensity",
    "photo_fraction",
    "mean_pspi",
    "mean_photo_pspi",
)


class RaterKind(IntEnum):
    """Who a value comes from. The values are stored in summaries, and give the order of rows."""

    CODERS = 0
    ASSISTED_CODERS = 1
    """At least one contributing coder had seen suggestions."""
    MODEL = 2
    """The selected suggestion source."""


@dataclass(frozen=True)
class StudyResults:
    """Measures by person. `actions` and `pspi` start with the columns `person_name`, `condition` and `rater_kind`.

    They also have `is_named`. A row with no scorable time or photo is omitted, and so are PHOTO_MEASURES in a
    study without photos.
    """

    actions: pd.DataFrame
    """Also `code`, which may be a combination, and the keys of `compute_action_measures`."""
    pspi: pd.DataFrame
    """Also the keys of `compute_pspi_measures`."""
    faces: pd.DataFrame
    """A row for each face and rater kind that gave a value: the columns of FaceSummaries, and `rater_kind`."""
    source: SuggestionSource
    unnamed_faces: pd.DataFrame
    """A row for each face that gave a value and has no name. Any could be another face's person, so none is in a mean.

    They are in `actions`, `pspi` and `faces` only if no face has a name.
    """
    unscored_media_names: dict[int, str]
    """As in FaceSummaries."""


def get_combinations(workspace: Workspace) -> list[list[str]]:
    """Return the combinations of codes to report, omitting those with a code that the study no longer uses."""
    combinations = setting_table.find_code_combinations(workspace)
    if combinations is None:
        combinations = DEFAULT_COMBINATIONS
    codes = set(get_rated_codes(workspace))
    return [combination for combination in combinations if codes.issuperset(combination)]


def set_combinations(workspace: Workspace, text: str) -> None:
    """Store the combinations in `text`, such as "6+12, 1+2+4". Raises InvalidInputError if one is invalid."""
    combinations = []
    for combination_text in map(str.strip, re.split(r"[,;\n]", text)):
        if combination_text:
            combination = _parse_combination(workspace, combination_text)
            if combination not in combinations:
                combinations.append(combination)
    if len(combinations) > MAX_COMBINATION_COUNT:
        raise InvalidInputError(
            f"A study can have up to {MAX_COMBINATION_COUNT} combinations, not {len(combinations)}. Remove some."
        )
    setting_table.set_code_combinations(workspace, combinations)


def _parse_combination(workspace: Workspace, text: str) -> list[str]:
    """Return the distinct codes in `text`, in the order of the study's codes."""
    rated_codes = get_rated_codes(workspace)
    terms = notation.parse_score(text, coding_scheme.get_known_codes(workspace))
    if any(term.intensity or term.prefix or term.code not in rated_codes for term in terms):
        raise InvalidInputError(f"“{text}”: a combination has the study's codes, with no side or intensity.")
    codes = sorted({term.code for term in terms}, key=rated_codes.index)
    if len(codes) < 2:
        raise InvalidInputError(f"“{text}” is not a combination. Join two or more codes with +, as in 6+12.")
    return codes


def compute_results(
    workspace: Workspace,
    excluded_media_ids: Collection[int] = (),
    on_progress: ProgressCallback = ignore_progress,
    source: SuggestionSource | None = None,
) -> StudyResults:
    """Measure every analyzed face, by the coders and by `source`, which defaults to the study's active model.

    `source` scores everyone, including people it was trained on, since these measures do not validate it.
    """
    source = source or source_registry.get_source(workspace)
    code_groups = [[code] for code in get_rated_codes(workspace)] + get_combinations(workspace)
    summaries = _load_totals(workspace, excluded_media_ids, source, code_groups, on_progress)
    records = summaries.records
    faces = summaries.faces.assign(rater_kind=records["rater_kind"])
    faces["person_name"] = faces["person_name"].fillna(
        faces["media_name"] + ", face " + faces["face_index"].map(str) + " (unnamed)"
    )
    faces["is_named"] = faces["person_id"].notna()
    unnamed_faces = faces[~faces["is_named"]].drop_duplicates("person_key")
    if faces["is_named"].any():
        records = records[faces["is_named"].to_numpy()]
        faces = faces[faces["is_named"]]

    # A person's blind and assisted files in one condition share a row, which is marked as assisted.
    is_model = (faces["rater_kind"] == RaterKind.MODEL).rename("is_model")
    groups = faces.groupby(["person_name", "person_key", "is_named", "condition", is_model])
    people = groups["rater_kind"].max().reset_index()[["person_name", "condition", "rater_kind", "is_named"]]
    people = people.astype({"person_name": "category", "condition": "category"})
    group_indices = groups.ngroup().to_numpy()

    action_totals = sum_by_group(records["action_totals"], group_indices, len(people))
    action_measures = measures.compute_action_measures(
        ActionTotals.from_array(action_totals.reshape(-1, measures.ACTION_FIELD_COUNT))
    )
    code_names = ["+".join(codes) for codes in code_groups]
    actions = people.iloc[np.repeat(np.arange(len(people)), len(code_groups))].assign(
        code=pd.Categorical.from_codes(np.tile(np.arange(len(code_groups)), len(people)), pd.Index(code_names)),
        **action_measures,
    )
    pspi_totals = sum_by_group(records["pspi_totals"], group_indices, len(people))
    pspi = people.assign(**measures.compute_pspi_measures(PspiTotals.from_array(pspi_totals)))
    return StudyResults(
        _drop_unobserved(actions), _drop_unobserved(pspi), faces, source, unnamed_faces, summaries.unscored_media_names
    )


def summarize_by_condition(person_measures: pd.DataFrame) -> pd.DataFrame:
    """Average `StudyResults.actions` or `.pspi` over named people, by code (if any), condition and rater kind.

    After `person_count`, each measure has a column of means and a column `<measure>_sd`. Where fewer people have
    one of OPTIONAL_MEASURES, there is also `<measure>_person_count`.
    """
    frame = person_measures[person_measures["is_named"]]
    frame = frame.drop(columns=["person_name", "is_named", *SAMPLE_SIZE_MEASURES], errors="ignore")
    keys = [key for key in ("code", "condition", "rater_kind") if key in frame]
    groups = frame.groupby(keys, observed=True)
    columns = {"person_count": groups.size()}
    for measure in frame.columns.drop(keys):
        columns[measure] = groups[measure].mean()
        columns[f"{measure}_sd"] = groups[measure].std()
    for measure in OPTIONAL_MEASURES:
        if measure in frame and groups[measure].count().ne(columns["person_count"]).any():
            columns[f"{measure}_person_count"] = groups[measure].count()
    return pd.DataFrame(columns).reset_index()


def _drop_unobserved(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame[frame["minutes"] + frame["photo_count"] > 0].reset_index(drop=True)
    if frame["photo_count"].any():
        return frame
    return frame.drop(columns=list(PHOTO_MEASURES), errors="ignore")


def _load_totals(
    workspace: Workspace,
    excluded_media_ids: Collection[int],
    source: SuggestionSource,
    code_groups: Sequence[Sequence[str]],
    on_progress: ProgressCallback,
) -> FaceSummaries:
    fingerprint = source.fingerprint
    specs = [
        SummarySpec(f"results of the {source.key}", partial(_sum_source, source, code_groups), lambda _: fingerprint),
        SummarySpec("results", partial(_sum_coders, code_groups)),
    ]
    dtype = np.dtype(
        [
            ("rater_kind", "i8"),
            ("action_totals", "f8", (len(code_groups), measures.ACTION_FIELD_COUNT)),
            ("pspi_totals", "f8", (measures.PSPI_FIELD_COUNT,)),
        ]
    )
    faces = face_summaries.list_analyzed_faces(workspace, excluded_media_ids)
    return face_summaries.load_summaries(
        workspace, faces, specs, dtype=dtype, parameters=code_groups, on_progress=on_progress
    )


def _sum_source(source: SuggestionSource, code_groups: Sequence[Sequence[str]], raters: FaceRaters) -> RecordTuples:
    return _sum_rating(raters, RaterKind.MODEL, raters.compute_source_rating(source), code_groups)


def _sum_coders(code_groups: Sequence[Sequence[str]], raters: FaceRaters) -> RecordTuples:
    rating, rater_ids = raters.merge_coder_ratings()
    assisted_coder_ids = blinding.get_assisted_coder_ids(raters.workspace, raters.media_file.id)
    rater_kind = RaterKind.CODERS if assisted_coder_ids.isdisjoint(rater_ids) else RaterKind.ASSISTED_CODERS
    return _sum_rating(raters, rater_kind, rating, code_groups)


def _sum_rating(
    raters: FaceRaters, rater_kind: RaterKind, rating: Rating, code_groups: Sequence[Sequence[str]]
) -> RecordTuples:
    """Yield one record, or none if `rating` has no valid frame that is scorable."""
    rating = rating.restrict_to(raters.scorable_mask)
    if not rating.valid_mask.any():
        return
    code_indices = {code: index for index, code in enumerate(raters.codes)}
    code_index_groups = [[code_indices[code] for code in codes] for codes in code_groups]
    pspi_totals = np.zeros(measures.PSPI_FIELD_COUNT)
    if all(code in code_indices for code in measures.PSPI_CODES):
        pspi_totals = measures.sum_pspi(rating[:, [code_indices[code] for code in measures.PSPI_CODES]], raters.times)
    action_totals = measures.sum_actions(rating, code_index_groups, raters.times)
    for index, code_indices_of_group in enumerate(code_index_groups):
        if len(code_indices_of_group) > 1 and _is_window_unreviewed(
            rating[:, code_indices_of_group], code_groups[index]
        ):
            action_totals[index] = 0
    yield rater_kind, action_totals, pspi_totals


def _is_window_unreviewed(rating: Rating, codes: Sequence[str]) -> bool:
    """Return whether a custom code among `codes`, the columns of `rating`, occurs only where one of them is invalid.

    A custom code often marks a stimulus window. Review of other frames says nothing of what happened within it.
    """
    custom_present_mask = rating.present_mask[:, [code not in FACS_CODES for code in codes]]
    is_observed = custom_present_mask[rating.valid_mask.all(1)].any(0)
    return bool((custom_present_mask.any(0) & ~is_observed).any())
