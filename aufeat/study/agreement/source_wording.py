"""The names and notes that agreement tables, results and the report use for each kind of suggestion source."""

from dataclasses import astuple, dataclass

from aufeat.study.predictors.source import SourceKind, SuggestionSource


@dataclass(frozen=True)
class SourceWording:
    """Text about a source. In SOURCE_WORDINGS, "{title}" stands for the source's title."""

    name: str
    """For use inside a sentence."""
    rater_name: str
    table_label: str
    """The value of the Source column."""
    held_out_note: str
    results_note: str


_BELOW_FLOOR_NOTE = "Its events that peak below the study's floor count as absent, as a coder's do."
SOURCE_WORDINGS = {
    SourceKind.ACTIVE_MODEL: SourceWording(
        name="the model",
        rater_name="The model",
        table_label="model",
        held_out_note="Each person is scored by a model that was not trained on them.",
        results_note="The model's are unchecked.",
    ),
    SourceKind.COLOUR_MODEL: SourceWording(
        name="the colour model",
        rater_name="The colour model",
        table_label="colour model",
        held_out_note="Only people whom the colour model was not trained on are compared with it.",
        results_note="Those of the colour model are unchecked, and include the people whom it was trained on.",
    ),
    SourceKind.EXTERNAL_TOOL: SourceWording(
        name="{title}",
        rater_name="{title}",
        table_label="{title}",
        held_out_note=(
            "The scores were imported from {title}, and aufeat cannot tell whom that tool was trained on. "
            f"Only faces that have its scores are compared. {_BELOW_FLOOR_NOTE}"
        ),
        results_note=(
            "Those imported from {title} are unchecked, and cover only the faces and codes that it scored. "
            f"{_BELOW_FLOOR_NOTE}"
        ),
    ),
}


def get_source_wording(source: SuggestionSource) -> SourceWording:
    """Return the wording of the kind of `source`, with its title filled in."""
    return SourceWording(*(template.format(title=source.title) for template in astuple(SOURCE_WORDINGS[source.kind])))
