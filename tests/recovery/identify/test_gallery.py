"""The gallery of everyday photos, on made-up descriptions."""

import pickle
from functools import partial

import numpy as np
import pytest

from recovery.identify import DescriptorError, Probe, Template, flag_repeats, views
from recovery.identify.people import Layout, ViewGallery

BLOCKS = {"bare": slice(0, 64), "lower": slice(64, 128), "texture": slice(128, 192)}
PEOPLE = np.random.default_rng(0).normal(size=(2600, 192)) + 0.3  # all of a user's photos have something in common
COHORT = (20 * np.random.default_rng(1).normal(size=(200, 194))).astype(np.int8)
STRANGERS = range(2000, 2600)


def described(person, photo=0):
    return np.r_[20 * PEOPLE[person] + np.random.default_rng([person, photo]).normal(0, 8, 192), 100, 0].astype(np.int8)


def probe(person, plan="bare", occluded=0.0):
    seen = described(person, 999)
    if "lower" in plan:
        seen[160:] = 0  # the half of the texture that is under the cover
    vectors = np.concatenate([seen[BLOCKS[block]] for block in plan.split("+")])
    return Probe("test", vectors, plan, np.packbits(views.OVAL, 1), np.eye(2, 3), occluded)


def add(gallery, person, photo=0, name=None):
    gallery.add(f"{name or person}/{photo}", name or str(person), Template("test", described(person, photo)))


def enrolled(count):
    gallery = ViewGallery("test", partial(Layout, BLOCKS, COHORT))
    for person in range(count):
        add(gallery, person)
    return gallery


def named(gallery, people, plan="bare"):
    results = [gallery.rank(probe(person, plan)) for person in people]
    return [result.candidates[0].name for result in results if result.verdict == "match"]


@pytest.mark.parametrize("plan", ["bare", "lower+bare+texture"])
@pytest.mark.parametrize("count", [1, 10, 100, 2000])
def test_the_enrolled_are_named_and_about_one_stranger_in_100_at_most(count, plan):
    gallery, some = enrolled(count), range(min(count, 20))
    assert named(gallery, some, plan) == list(map(str, some))
    assert len(named(gallery, STRANGERS, plan)) <= 0.015 * len(STRANGERS)


def test_one_person_with_200_photos_draws_no_strangers_and_is_one_candidate():
    gallery = enrolled(20)
    for photo in range(1, 200):
        add(gallery, 0, photo)
    assert len(named(gallery, STRANGERS)) <= 0.01 * len(STRANGERS)
    candidates = gallery.rank(probe(0)).candidates
    assert len({one.name for one in candidates}) == 5
    assert [entry.split("/")[0] for entry in candidates[0].entries] == ["0"] * 3


def test_people_enrolled_under_two_names_go_to_review_and_spoil_nobody_elses_match():
    gallery = enrolled(300)
    for person in range(15):
        gallery.add(f"twin{person}", f"twin{person}", Template("test", described(person)))
    assert gallery.rank(probe(0), limit=1).verdict == "review"
    assert len(named(gallery, range(100, 120))) == 20


def test_changes_count_at_once_with_no_refresh():
    gallery = enrolled(100)
    gallery.refresh()
    add(gallery, 500)
    gallery.remove("3/0")
    gallery.add("4/0", "renamed", Template("test", described(4)))
    assert named(gallery, [500, 3, 4, 99]) == ["500", "renamed", "99"]
    assert (len(gallery), "3/0" in gallery, gallery.stale) == (100, False, False)
    for person in range(100, 111):
        add(gallery, person)
    assert gallery.stale


def test_a_gallery_that_grew_and_shrank_ranks_as_a_new_one_does():
    gallery = enrolled(0)
    for person in range(60):
        add(gallery, person)
        gallery.rank(probe(0))
    for person in range(40, 60):
        gallery.remove(f"{person}/0")
    ours, fresh = (one.rank(probe(7)).candidates for one in (pickle.loads(pickle.dumps(gallery)), enrolled(40)))
    assert [one.name for one in ours] == [one.name for one in fresh]
    assert [one.score for one in ours] == pytest.approx([one.score for one in fresh], abs=1e-3)


def test_nobody_left_to_compare_with_is_unknown():
    emptied = enrolled(1)
    emptied.rank(probe(0))
    emptied.remove("0/0")
    for result in (enrolled(0).rank(probe(0)), emptied.rank(probe(0)), enrolled(1).rank(probe(0), exclude={"0"})):
        assert (result.verdict, result.candidates) == ("unknown", ())


def test_a_face_with_too_little_showing_is_unknown_with_the_reason():
    result = enrolled(10).rank(probe(0, occluded=0.9))
    assert (result.verdict, result.candidates[0].name) == ("unknown", "0")
    assert "90%" in result.reason


def test_one_person_is_a_match_once_in_a_photo():
    gallery = enrolled(10)
    results = flag_repeats([gallery.rank(probe(0)), gallery.rank(probe(0, "lower+bare")), gallery.rank(probe(1))])
    assert [(one.verdict, one.repeated) for one in results] == [("review", True), ("match", False), ("match", False)]


def test_enrolling_under_the_wrong_name_raises_both_concerns():
    gallery, template = enrolled(30), Template("test", described(2, 1))
    other, unlike = gallery.concerns("7", template)
    assert (other.name, unlike) == ("2", True)
    assert gallery.concerns("2", template) == (None, False)


def test_two_descriptors_are_never_mixed():
    with pytest.raises(DescriptorError, match="described by other"):
        enrolled(1).add("a", "a", Template("other", described(0)))
    with pytest.raises(DescriptorError, match="other is in use"):
        ViewGallery("other", partial(Layout, BLOCKS, COHORT)).rank(probe(0))


def test_stored_features_come_back_the_same_or_are_refused():
    gallery, stored = enrolled(10), probe(3).to_bytes()
    assert gallery.rank(Probe.from_bytes(stored)).candidates == gallery.rank(probe(3)).candidates
    with pytest.raises(DescriptorError, match="damaged"):
        Probe.from_bytes(stored[:-9])
    with pytest.raises(DescriptorError, match="newer release"):
        Probe.from_bytes(stored.replace(b'"format": 1', b'"format": 2'))
