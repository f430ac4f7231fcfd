import pytest

from webapp.galleries.models import Person
from webapp.photos import pictures, results
from webapp.photos.models import Batch, Sighting
from webapp.review import groups


@pytest.fixture
def ada(world):
    return world.person("Ada")


@pytest.fixture
def bo(world):
    return world.person("Bo")


def standing(face):
    face.refresh_from_db()
    return face.status, face.person


def shown(visitor, gallery, **query):
    face = visitor.open("review", gallery, **query).context["face"]
    return face and face.sighting


def ticks(*faces):
    return [f"{face.pk}:{face.revision}" for face in faces]


def test_the_queue_starts_with_the_most_doubtful(world, ada):
    sure, unknown, barely, doubtful = (world.face({ada: score}) for score in (9, 0, 2.1, 1.5))
    order = [shown(world.reviewer, world.gallery, skip=skip) for skip in range(5)]
    assert order == [doubtful, barely, unknown, sure, None]
    assert shown(world.reviewer, world.gallery, status="unknown") == unknown


def test_two_reviewers_are_shown_different_faces(world, ada):
    faces = {world.face({ada: 1.5}), world.face({ada: 1.6})}
    assert {shown(world.reviewer, world.gallery), shown(world.owner, world.gallery)} == faces


def test_a_second_reviewer_overwrites_nothing(world, ada, bo):
    face = world.face({ada: 3, bo: 1})
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    assert "reviewer has decided" in world.owner.send("decide", face, person=bo.pk, revision=0).text
    assert "meantime" in world.owner.send("decide", face, name="Cy", revision=0).text
    world.owner.send("undo", world.gallery, decision=face.decisions.get().pk)
    assert standing(face) == ("confirmed", ada)
    assert not Person.objects.filter(name="Cy").exists()


def test_decisions_are_undone_last_first(world, ada, bo):
    face = world.face({ada: 3, bo: 1})
    history = []
    for decision in ({"reject": ada.pk}, {"stranger": ""}, {"person": bo.pk}):
        history.append(standing(face))
        world.reviewer.send("decide", face, revision=face.revision, **decision)
    assert [*history, standing(face)] == [("match", ada), ("unknown", None), ("stranger", None), ("confirmed", bo)]
    while history:
        world.reviewer.send("undo", world.gallery)
        assert standing(face) == history.pop()
    assert "nothing left" in world.reviewer.send("undo", world.gallery).text


def test_an_undo_leaves_what_another_has_decided_since(world, ada, bo):
    face = world.face({ada: 3})
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    world.owner.send("decide", face, person=bo.pk, revision=1)
    assert "left as it is" in world.reviewer.send("undo", world.gallery).text
    assert standing(face) == ("confirmed", bo)


def test_a_decision_survives_a_rerun(world, ada, bo):
    face = world.face({ada: 3})
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    assert world.analyse(face.photo, pictures.open_photo(face.photo), {bo: 9}) == face
    assert standing(face) == ("confirmed", ada)
    assert face.results.count() == 2


def test_a_rejected_match_never_comes_back(world, ada, bo):
    face = world.face({ada: 3, bo: 2.5})
    world.reviewer.send("decide", face, reject=ada.pk, revision=0)
    results.save_rankings({face.result_id: world.ranking({ada: 9, bo: 0})})
    assert standing(face) == ("unknown", None)
    picture = pictures.open_photo(face.photo)
    results.save_run(results.draft_run(face.photo, picture, None, []))
    assert standing(face) == ("dropped", None)
    world.analyse(face.photo, picture, {ada: 9, bo: 0})
    assert standing(face) == ("unknown", None)
    assert [one.person for one in world.viewer.open("photo", face.photo).context["face"].candidates] == [bo]


def test_undoing_an_enrolment_takes_the_new_person_away(world):
    face = world.face()
    world.reviewer.send("decide", face, name="Cy", revision=0)
    cy = Person.objects.get()
    assert standing(face) == ("confirmed", cy)
    assert pictures.read(cy.photos.get().original) == pictures.read(face.photo.original)
    world.reviewer.send("undo", world.gallery)
    assert standing(face) == ("unknown", None)
    assert not Person.objects.exists()
    assert not Batch.objects.filter(kind="enrol").exists()


def test_a_group_is_named_in_one_step_and_only_its_bare_faces_are_enrolled(world):
    masked, bare, other, unticked = world.face(hidden=True), world.face(), world.face(), world.face()
    groups.save_groups(world.gallery, [[masked.pk, bare.pk, other.pk, unticked.pk]])
    (group,) = world.reviewer.open("unknown", world.gallery).context["page"]
    assert group["faces"] == [bare, other, unticked, masked]
    world.reviewer.send("name-group", world.gallery, face=ticks(masked, bare, other), name="Cy", enrol="on")
    cy = Person.objects.get()
    assert set(cy.sightings.filter(status="confirmed")) == {masked, bare, other}
    assert {photo.source for photo in cy.photos.all()} == {bare.photo, other.photo}
    world.reviewer.send("name-group", world.gallery, face=ticks(unticked), stranger="")
    assert standing(unticked) == ("stranger", None)


def test_a_persons_matches_are_confirmed_together(world, ada, bo):
    doubtful, good, best, taken = (world.face({ada: score}) for score in (1.5, 3, 9, 2.5))
    world.face({bo: 3})
    page = world.reviewer.open("review-by-person", world.gallery)
    assert list(page.context["page"]) == [best, good, taken, doubtful]
    assert (page.context["following"], page.text.count(" checked")) == (bo.pk, 3)
    world.owner.send("decide", taken, stranger="", revision=0)
    assert "1 face in the meantime" in world.reviewer.send("person-matches", ada, face=ticks(best, good, taken)).text
    assert [standing(face)[0] for face in (best, good, taken, doubtful)] == [
        "confirmed",
        "confirmed",
        "stranger",
        "review",
    ]
    world.reviewer.send("undo", world.gallery)
    assert not Sighting.objects.filter(status="confirmed").exists()


def test_a_face_leaves_the_gallery_when_it_turns_out_to_be_someone_elses(world, ada, bo):
    face = world.face({ada: 3})
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    world.reviewer.send("face-enrol", face)
    world.owner.send("decide", face, person=ada.pk, revision=1)
    assert ada.photos.count() == 2
    world.owner.send("decide", face, person=bo.pk, revision=2)
    assert ada.photos.get().source is None


def test_only_a_confirmed_face_joins_the_gallery_and_only_once(world, ada):
    face = world.face({ada: 3})
    assert "Confirm who this is first" in world.reviewer.send("face-enrol", face).text
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    world.reviewer.send("face-enrol", face)
    assert "already" in world.reviewer.send("face-enrol", face).text
    assert ada.photos.count() == 2
