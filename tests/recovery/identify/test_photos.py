"""Both kinds of descriptor, on the demo's photos."""

from dataclasses import replace

import numpy as np
import pytest

from recovery import identify
from recovery.face import Region
from recovery.identify import views
from recovery.identify.network import Network
from recovery.images import Photo
from recovery.occlusion.residual import residual_mask
from recovery.training import props

NAMES = ["Alder", "Birch", "Cedar", "Dahlia", "Elm", "Fern", "Gorse", "Hazel"]


@pytest.fixture(scope="module", params=["builtin", "network"])
def descriptor(request):
    if request.param == "builtin":
        return identify.load_descriptor("builtin")
    return identify.load_descriptor(str(request.getfixturevalue("shared") / "models/mobilefacenet.onnx"))


def front(seen, name):
    return seen(f"gallery/{name}_Demo/front.jpg")


def wearing(side, prop):
    photo, face = side
    pixels = prop(photo.pixels, face.landmarks, (0.1, 0.13, 0.15))
    return Photo(pixels), replace(face, mask=Region(np.abs(pixels.astype(int) - photo.pixels).max(2) > 8))


def enrolled(descriptor, sides):
    gallery = descriptor.gallery()
    for name, side in sides.items():
        gallery.add(name, name, descriptor.template(*side))
    return gallery


def test_covered_faces_rank_their_own_person_first(descriptor, seen):
    gallery = enrolled(descriptor, {name: front(seen, name) for name in NAMES})
    for name, cover in [("Alder", "mask"), ("Birch", "sunglasses"), ("Dahlia", "hand")]:
        result = gallery.rank(descriptor.probe(*seen(f"probes/{name}_Demo/{name.lower()}-{cover}.jpg")))
        assert result.candidates[0].name == name
    for cover in ("bare", "mask"):
        assert gallery.rank(descriptor.probe(*seen(f"strangers/stranger-{cover}.jpg"))).verdict != "match"


@pytest.mark.parametrize("prop", [props.wear_sunglasses, props.wear_mask])
def test_the_same_occluder_does_not_make_two_people_match(descriptor, seen, prop):
    gallery = enrolled(descriptor, {"Alder": wearing(front(seen, "Alder"), prop)})
    verdicts = [gallery.rank(descriptor.probe(*wearing(front(seen, name), prop))).verdict for name in NAMES]
    assert verdicts[0] == "match"
    assert "match" not in verdicts[1:]


def test_the_compared_region_is_the_part_that_shows(descriptor, seen):
    photo, face = wearing(front(seen, "Elm"), props.wear_mask)
    result = enrolled(descriptor, {"Elm": front(seen, "Elm")}).rank(descriptor.probe(photo, face))
    region, (x, y) = result.region.full(photo.pixels.shape), np.rint(face.landmarks).astype(int).T
    assert result.compared == "the eyes and forehead"
    assert region[y[36:48], x[36:48]].all()
    assert not region[y[48:], x[48:]].any()


def test_two_photos_compare_the_same_in_either_order(descriptor, seen):
    bare, covered = front(seen, "Birch"), wearing(front(seen, "Birch"), props.wear_sunglasses)
    assert identify.compare(descriptor, bare, covered) == identify.compare(descriptor, covered, bare)
    assert identify.compare(descriptor, bare, covered).verdict == "match"
    assert identify.compare(descriptor, bare, front(seen, "Elm")).verdict != "match"


def test_faces_are_grouped_by_person_and_not_by_occluder(descriptor, seen):
    sides = [wearing(front(seen, name), props.wear_mask) for name in NAMES[:5]] + [front(seen, "Cedar")]
    assert identify.group(descriptor, [descriptor.probe(*side) for side in sides]) == [[2, 5], [0], [1], [3], [4]]


def test_the_network_runs_once_for_a_bare_face_and_at_most_three_times_for_a_covered_one(shared, seen, monkeypatch):
    descriptor, passes, run = identify.load_descriptor(str(shared / "models/mobilefacenet.onnx")), [], Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda self, crops: passes.append(len(crops)) or run(self, crops))
    photo, face = front(seen, "Elm")
    descriptor.probe(photo, replace(face, mask=Region(np.zeros((1, 1), bool))))
    descriptor.probe(*wearing((photo, face), props.wear_mask))
    assert len(passes) == 2
    assert passes[0] == 1 < passes[1] <= 3


@pytest.mark.parametrize("name", views.VIEWS)
def test_a_mask_picks_the_view_that_it_is_like(name):
    assert views.choose(np.roll(views.grow(views.VIEWS[name].cover), -2, axis=1)) == name


def test_the_residual_mask_marks_the_lenses_more_than_the_bare_face(seen):
    photo, face = wearing(front(seen, "Birch"), props.wear_sunglasses)
    covered, bare = (residual_mask(*side).full(photo.pixels.shape) for side in ((photo, face), front(seen, "Birch")))
    assert covered[face.mask.pixels].mean() > 0.5 > bare[face.mask.pixels].mean()
