"""The colour paper's estimators, on synthetic data."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.papers.colour import ColourFeatureTransformer, ColourFrames, fit_colour_model
from aufeat.papers.heads import apply_layers
from aufeat.papers.network import BatchNormNetwork
from aufeat.papers.still_regression import PatchKernelRidge
from aufeat.papers.svm import KERNELS, TunedSvm, compute_kernel_matrix

X_TRAIN, X_TEST = np.split(np.random.default_rng(0).normal(0, 0.7, (500, 2)).astype(np.float32), [300])


def is_outside_circle(X):
    return np.hypot(*X.T) > 1.1


def make_colour_frames(windows, person_ids, is_still=False):
    frame_count = len(windows)
    occluded = np.zeros((frame_count, 3), bool)
    return ColourFrames(windows[:, 0], windows, occluded, np.full(frame_count, is_still), person_ids)


def test_grey_ablation_ignores_hue_in_stills_too():
    rng = np.random.default_rng(0)
    windows = rng.normal(size=(60, 20, 3, 6)).astype(np.float32)
    frames = make_colour_frames(windows, np.arange(60) % 6, is_still=np.arange(60) < 20)
    transformer = ColourFeatureTransformer("grey").fit(frames, rng.choice([-1, 1], (60, 1)))

    equal_luma_frames = replace(frames, colours=frames.colours + np.float32([0.587, -0.299, 0, 0, 0, 0]))

    assert transformer.transform(equal_luma_frames) == pytest.approx(transformer.transform(frames), abs=1e-4)


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_matches_libsvm(kernel):
    y = is_outside_circle(X_TRAIN) | (X_TRAIN[:, 0] > 0.3)
    svm = clone(TunedSvm()).fit(compute_kernel_matrix(X_TRAIN, X_TRAIN, kernel), y)
    parameters = dict(KERNELS[kernel])
    reference = SVC(C=svm.C_, kernel=parameters.pop("metric"), class_weight="balanced", **parameters).fit(X_TRAIN, y)

    decisions = svm.decision_function(compute_kernel_matrix(X_TEST, X_TRAIN, kernel))

    assert decisions == pytest.approx(reference.decision_function(X_TEST), abs=0.05)


@pytest.mark.parametrize("class_count", [2, 3, 6])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_svm_head_predicts_the_same_classes_as_libsvm(class_count, kernel):
    y = np.minimum(np.hypot(*X_TRAIN.T) // 0.3, class_count - 1).astype(int)
    svm = TunedSvm().fit(compute_kernel_matrix(X_TRAIN, X_TRAIN, kernel), y)
    test_kernel = compute_kernel_matrix(X_TEST, X_TRAIN, kernel)

    if kernel == "linear":
        y_pred = svm.build_head(X_TRAIN).predict(X_TEST)
    else:
        y_pred = svm.build_head(np.eye(len(X_TRAIN))).predict(test_kernel)

    assert y_pred.tolist() == svm.predict(test_kernel).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("layer_count", [5, 10])
def test_network_learns_a_nonlinear_boundary(layer_count):
    network = clone(BatchNormNetwork(layer_count, step_count=60)).fit(X_TRAIN, is_outside_circle(X_TRAIN))

    assert len(network.hidden_layers_) == layer_count
    assert (network.predict(X_TEST) == is_outside_circle(X_TEST)).mean() > 0.88
    head_decisions = apply_layers(network.build_head().layers, X_TEST)[:, 0]
    assert head_decisions == pytest.approx(network.decision_function(X_TEST), abs=0.05)


def test_still_regressor_equals_the_papers_equation_15():
    rng = np.random.default_rng(0)
    X_train = rng.normal(size=(60, 2, 6))
    X_test = rng.normal(size=(5, 2, 6))
    y = np.stack([X_train, np.sin(X_train), X_train**2], axis=1)
    regressor = PatchKernelRidge().fit(X_train, y)
    patch_index = 1
    basis_index = 2

    def standardize_patch(X):
        return (X[:, patch_index] - X_train[:, patch_index].mean(0)) / X_train[:, patch_index].std(0)

    def compute_kernel(X):
        squared_distances = np.square(standardize_patch(X)[:, None] - standardize_patch(X_train)).sum(-1)
        return np.exp(-regressor.gamma_ * squared_distances)

    targets = y[:, basis_index, patch_index]
    dual_coef = np.linalg.solve(compute_kernel(X_train) + regressor.alpha_ * np.eye(60), targets - targets.mean(0))
    expected = compute_kernel(X_test) @ dual_coef + targets.mean(0)
    assert regressor.predict(X_test)[:, basis_index, patch_index] == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_model_trained_on_shuffled_labels_scores_at_chance():
    rng = np.random.default_rng(0)
    person_ids = np.arange(900) // 100
    windows = (rng.normal(size=(900, 20, 10, 6)) + rng.normal(0, 2, (9, 1, 10, 6))[person_ids]).astype(np.float32)
    intensities = 3 * (rng.random(900) < 0.3)
    windows[:, :5, :4] += 0.5 * intensities[:, None, None, None]
    frames = make_colour_frames(windows, person_ids)
    train_mask = person_ids < 5

    def compute_held_out_auc(y):
        bounds = IntensityBounds.from_intensities(y[train_mask, None])
        model = fit_colour_model(frames[train_mask], bounds, ["AU12"], 2, "svm-linear", should_support_stills=False)
        return roc_auc_score(y[~train_mask] > 0, model.predict(frames[~train_mask], ["AU12"]).probability[:, 0])

    assert compute_held_out_auc(intensities) > 0.9
    assert compute_held_out_auc(rng.permutation(intensities)) == pytest.approx(0.5, abs=0.1)
