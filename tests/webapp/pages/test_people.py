import pytest

from webapp.galleries.models import Gallery, Person
from webapp.photos.models import Candidate, Enrolment


def names(response):
    return [person.name for person in response.context["page"]]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("jose", ["José Núñez"]),
        ("NUN jos", ["José Núñez"]),
        ("Jose\u0301", ["José Núñez"]),
        ("小龍", ["李小龍"]),
        ("анна", ["Анна"]),
        ("E-7", ["Анна"]),
        ("%", []),
        ("\x00", ["José Núñez", "Анна", "李小龍"]),
    ],
)
def test_search_ignores_case_accents_and_order(world, query, found):
    world.person("José Núñez"), world.person("李小龍"), world.person("Анна", external_id="E-7")
    assert names(world.viewer.open("people", world.gallery, q=query)) == found


def test_suggestions_start_with_the_names_that_start_so(world):
    for name in ("Anna Jones", "Joan", "Jo", "Bo"):
        world.person(name)
    suggested = world.viewer.open("suggest", world.gallery, q="jo").context["people"]
    assert [person.name for person in suggested] == ["Jo", "Joan", "Anna Jones"]


def test_details_are_edited_and_stay_text(world):
    ada = world.person("Ada")
    face = world.face({ada: 3}, name="<u>photo</u>.jpg")
    world.reviewer.send("person-edit", ada, name=" <u>Ada</u>\u202e ", notes="<u>note</u>", consent="Signed")
    ada.refresh_from_db()
    assert (ada.name, ada.consent) == ("<u>Ada</u>", "Signed")
    pages = [("person", ada), ("person-merge", ada), ("person-delete", ada), ("person-matches", ada)]
    pages += [(name, world.gallery) for name in ("people", "suggest", "faces", "review", "gallery-audit")]
    for page in [*pages, ("photo", face.photo), ("photo-report", face.photo)]:
        text = world.owner.open(*page).text
        assert "&lt;u&gt;" in text
        assert "<u>" not in text


def test_a_name_or_an_id_is_not_given_twice(world):
    world.person("José", external_id="7")
    bo = world.person("Bo")
    assert "is here already" in world.reviewer.send("person-edit", bo, name="JOSE\u0301").text
    assert "belongs to José" in world.reviewer.send("person-edit", bo, name="Bo", external_id="7").text
    assert Person.objects.filter(name="Bo", external_id="").exists()


def test_merging_keeps_photos_details_decisions_and_the_better_rank(world):
    source = world.person("A. Lovelace", external_id="1", consent="Signed")
    target = world.person("Ada", external_id="2", notes="Speaker")
    confirmed, matched = world.face({source: 3, target: 1}), world.face({source: 4, target: 1})
    world.reviewer.send("decide", confirmed, person=source.pk, revision=0)
    world.owner.post(f"/people/{source.pk}/merge/?person={target.pk}")
    target = Person.objects.get()
    assert (target.name, target.consent, target.notes) == ("Ada", "Signed", "Speaker\nOther external id: 1")
    assert target.enrolments.count() == target.photos.count() == 2
    assert list(target.sightings.values_list("status", flat=True)) == ["confirmed", "match"]
    assert Candidate.objects.get(result=matched.result).score == 4


def test_moving_a_photo_tells_the_workers_and_drops_what_was_restored_from_it(world):
    ada, bo = world.person("Ada"), world.person("Bo")
    face = world.face({ada: 3}, hidden=True, like=ada)
    before = Gallery.objects.get().revision
    world.reviewer.send("photo-move", ada.photos.get(), person=bo.pk)
    assert bo.enrolments.count() == bo.photos.count() == 2
    assert Gallery.objects.get().revision > before
    face.result.refresh_from_db()
    assert face.result.patch is None
    assert names(world.viewer.open("people", world.gallery, show="empty")) == ["Ada"]


def test_warnings_are_listed_until_dismissed(world):
    ada, _ = world.person("Ada"), world.person("Bo")
    Enrolment.objects.filter(person=ada).update(flags=["blurred"], flagged=True)
    assert names(world.viewer.open("people", world.gallery, show="warnings")) == ["Ada"]
    assert "The face is blurred" in world.viewer.open("person", ada).text
    world.reviewer.send("enrolment-dismiss", ada.enrolments.get())
    assert not names(world.viewer.open("people", world.gallery, show="warnings"))


def test_the_kind_of_gallery_is_fixed_once_it_holds_photos(world):
    world.person("Ada")
    assert "only while" in world.owner.send("gallery-settings", world.gallery, name="Staff", cropped="on").text
    assert "already" in world.viewer.send("gallery-create", name="STAFF").text
    assert not Gallery.objects.get().cropped


def test_matching_again_is_offered_only_after_the_people_change(world):
    ada = world.person("Ada")
    world.face({ada: 3})
    assert "Match again" not in world.reviewer.open("rematch", world.gallery).text
    world.person("Bo")
    assert "Match again" in world.reviewer.open("rematch", world.gallery).text
    world.reviewer.send("rematch", world.gallery)
    assert "Matching earlier photos" in world.reviewer.open("rematch", world.gallery).text
