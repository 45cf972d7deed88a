"""Experiment requests, and their format in `jobs.request`."""

import pytest

from aufeat.errors import InvalidInputError
from aufeat.study.experiments.request import ExperimentRequest, decode_experiment_request, encode_experiment_request


@pytest.mark.parametrize(
    ("content", "request_options", "should_keep_model"),
    [
        (
            {"recipe": "paper", "classifier": "svm-rbf", "ablation": "grey", "codes": ["AU12"], "test": "site-b"},
            {"classifier": "svm-rbf", "ablation": "grey", "codes": ["AU12"], "test_query": "site-b"},
            False,
        ),
        (
            {"recipe": "paper", "classifier": "net-5", "ablation": "none", "codes": [], "test": "", "keep": True},
            {"classifier": "net-5"},
            True,
        ),
    ],
)
def test_request_has_the_stored_format_of_release_0_1_0(content, request_options, should_keep_model):
    request = ExperimentRequest("paper", **request_options)

    assert decode_experiment_request(content) == (request, should_keep_model)
    assert encode_experiment_request(request, should_keep_model) == content


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "best"}, "recipe must be one of default, starter, paper, not 'best'"),
        ({"recipe": "paper", "classifier": "tree"}, "classifier must be one of"),
        ({"ablation": "grey"}, "Only the paper"),
    ],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(InvalidInputError, match=message):
        ExperimentRequest(**options)
