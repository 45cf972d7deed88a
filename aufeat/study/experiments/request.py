"""The options of an AU or clip experiment, and their codecs for `jobs.request`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self, cast, get_args

from aufeat.errors import InvalidInputError
from aufeat.facs.notation import parse_score
from aufeat.papers.colour import CLASSIFIERS, Ablation
from aufeat.study.library import coding_scheme
from aufeat.study.storage.workspace import Workspace

RECIPES = ("default", "starter", "paper")
ABLATIONS: tuple[Ablation, ...] = get_args(Ablation)
DEFAULT_CLASSIFIER = "svm-linear"


@dataclass(frozen=True)
class ExperimentRequest:
    """What to evaluate or train. Invalid options raise InvalidInputError."""

    recipe: str = "default"
    """`default` retrains the starter, `starter` uses it unchanged, and `paper` is the colour paper's method."""
    classifier: str = DEFAULT_CLASSIFIER
    ablation: Ablation = "none"
    codes: list[str] = field(default_factory=list)
    """If empty, every code that has enough labels."""
    test_query: str = ""
    """Test on the files or people whose name contains this text, and train on the rest. If empty, cross-validate."""

    def __post_init__(self) -> None:
        validate_choice("recipe", self.recipe, RECIPES)
        validate_choice("classifier", self.classifier, CLASSIFIERS)
        validate_choice("ablation", self.ablation, ABLATIONS)
        if self.recipe != "paper" and (self.classifier != DEFAULT_CLASSIFIER or self.ablation != "none"):
            raise InvalidInputError(
                f"Only the paper recipe has a choice of classifier and ablation, and recipe is {self.recipe!r}."
            )

    @classmethod
    def from_options(
        cls, workspace: Workspace, recipe: str, classifier: str, ablation: str = "none", aus: str = "", test: str = ""
    ) -> Self:
        """Build a request from the options of the command line and the API. `aus` is a list such as "4,6,12"."""
        terms = parse_score(aus, coding_scheme.get_known_codes(workspace))
        codes = list(dict.fromkeys(term.code for term in terms))
        return cls(recipe, classifier, cast(Ablation, ablation), codes, test.strip())


def validate_choice(option_name: str, value: str, choices: Sequence[str]) -> None:
    """Raise InvalidInputError unless `value` is one of `choices`."""
    if value not in choices:
        raise InvalidInputError(f"{option_name} must be one of {', '.join(choices)}, not {value!r}.")


def encode_experiment_request(request: ExperimentRequest, should_keep_model: bool = False) -> dict[str, Any]:
    """Return the JSON object that is stored in `jobs.request`.

    With `should_keep_model`, the job trains the study's colour model instead of evaluating the recipe.
    """
    content: dict[str, Any] = {
        "recipe": request.recipe,
        "classifier": request.classifier,
        "ablation": request.ablation,
        "codes": request.codes,
        "test": request.test_query,
    }
    if should_keep_model:
        content["keep"] = True
    return content


def decode_experiment_request(content: dict[str, Any]) -> tuple[ExperimentRequest, bool]:
    """Return the request and `should_keep_model` from the JSON object in `jobs.request`."""
    request = ExperimentRequest(
        recipe=content.get("recipe", "default"),
        classifier=content.get("classifier", DEFAULT_CLASSIFIER),
        ablation=content.get("ablation", "none"),
        codes=content.get("codes", []),
        test_query=content.get("test", ""),
    )
    return request, content.get("keep", False)


def encode_clip_request(recipe: str) -> dict[str, Any]:
    """Return the JSON object that is stored in `jobs.request` for a clip experiment."""
    return {"recipe": recipe}


def decode_clip_request(content: dict[str, Any]) -> str:
    """Return the recipe from the JSON object of `encode_clip_request`."""
    return str(content["recipe"])
