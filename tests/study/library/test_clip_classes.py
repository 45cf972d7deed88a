"""The limit on the number of clip classes."""

import pytest

from aufeat.errors import InvalidInputError
from aufeat.study.library import clip_classes


def test_a_class_over_the_limit_is_rejected_and_other_edits_are_accepted(demo_workspace, monkeypatch):
    monkeypatch.setattr(clip_classes, "MAX_CLASS_COUNT", 2)
    clip_classes.assign_classes(demo_workspace, {1: "a", 2: "b"})
    with pytest.raises(InvalidInputError, match="at most 2 classes"):
        clip_classes.assign_classes(demo_workspace, {3: "c"})
    clip_classes.assign_classes(demo_workspace, {2: "c", 3: "a"})
    assert [clip.assigned_class for clip in clip_classes.list_clips(demo_workspace)][:4] == ["a", "c", "a", None]
