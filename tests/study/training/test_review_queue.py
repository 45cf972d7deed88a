from itertools import combinations

import pytest

from aufeat.study.library import coding_scheme
from aufeat.study.library.people import set_person_name
from aufeat.study.training.review_queue import AcquisitionStrategy, select_queue_items
from tests.support import media_factories
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations


@pytest.fixture
def uncoded_workspace(demo_workspace):
    demo_workspace.execute("DELETE FROM labels")
    demo_workspace.execute("DELETE FROM stretches")
    return demo_workspace


def are_overlapping(item_a, item_b):
    is_same_file = item_a.media_file.id == item_b.media_file.id
    return is_same_file and item_a.first_frame <= item_b.last_frame and item_a.last_frame >= item_b.first_frame


def contains_smile(item):
    return any(
        event["au"] == 12 and event["onset"] <= item.last_frame and event["offset"] >= item.first_frame
        for event in media_factories.read_demo_events(item.media_file.id)
    )


def mark_item_reviewed(workspace, item):
    interval = make_coverage_interval(item.first_frame, item.last_frame, [item.code], is_actively_sampled=True)
    add_annotations(workspace, item.media_file.id, interval)


def test_items_are_spread_over_people_and_codes_and_omit_what_was_just_reviewed(uncoded_workspace):
    set_person_name(uncoded_workspace, 6, 0, "")
    items = select_queue_items(uncoded_workspace, excluded_media_ids=[7], max_items=10)
    assert {item.media_file.id for item in items} == {1, 2, 3, 4, 5}
    assert len({item.code for item in items}) >= 8
    assert not any(are_overlapping(*pair) for pair in combinations(items, 2))

    reviewed_item = items[0]
    mark_item_reviewed(uncoded_workspace, reviewed_item)
    other_media_ids = set(range(1, 8)) - {reviewed_item.media_file.id}
    remaining_items = select_queue_items(uncoded_workspace, [reviewed_item.code], other_media_ids, max_items=100)
    assert remaining_items
    assert not any(are_overlapping(reviewed_item, item) for item in remaining_items)


def test_successive_first_items_differ_in_person_and_code(uncoded_workspace):
    reviewed_items = []
    for _ in range(3):
        [item] = select_queue_items(uncoded_workspace, excluded_media_ids=[4, 5, 6, 7], max_items=1)
        mark_item_reviewed(uncoded_workspace, item)
        reviewed_items.append(item)
    assert len({item.person_name for item in reviewed_items}) == len({item.code for item in reviewed_items}) == 3


def test_reviewed_files_have_no_items(demo_workspace):
    assert select_queue_items(demo_workspace, excluded_media_ids=[UNLABELLED_DEMO_MEDIA_ID]) == []


def test_one_label_of_a_custom_code_finds_similar_events(uncoded_workspace):
    code = coding_scheme.add_custom_code(uncoded_workspace, "grin")
    media_id, smile = media_factories.find_strongest_smile()
    label = make_label(code, smile["onset"], smile["offset"])
    add_annotations(uncoded_workspace, media_id, label, make_coverage_interval(0, 599, [code]))
    items = select_queue_items(uncoded_workspace, [code], excluded_media_ids=[7], max_items=4)
    assert sum(map(contains_smile, items)) >= 3
    assert {item.strategy for item in items} == {AcquisitionStrategy.SIMILARITY}

    # The labels in an excluded file are not read.
    items = select_queue_items(uncoded_workspace, [code], excluded_media_ids=[media_id, 5, 6, 7])
    assert {item.strategy for item in items} == {AcquisitionStrategy.NOVELTY}
