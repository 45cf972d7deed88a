"""The warnings that the coding screens show."""

from aufeat.study.review.review_screen import ReviewState
from aufeat.study.review.suggestions import SuggestionSet


def format_review_warning(state: ReviewState) -> str:
    """Return the warnings about a decoding error, stale scores and a failed source as one text, which may be empty."""
    warnings = [state.media_file.decode_error]
    if state.stale_source_names:
        warnings.append(
            f"The scores from {' and '.join(state.stale_source_names)} are not shown, since this file's faces were "
            "split or merged. Import them again."
        )
    warnings.append(format_fallback_warning(state.suggestion_set))
    return " ".join(filter(None, warnings))


def format_fallback_warning(suggestion_set: SuggestionSet) -> str:
    """Return why `suggestion_set` is not from the coder's preferred source, or an empty string if that did not fail."""
    if not suggestion_set.fallback_reason:
        return ""
    return f"{suggestion_set.fallback_reason} These are the usual suggestions."
