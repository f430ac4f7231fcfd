"""From an upload to its pages, through the real engine."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image, ImageFilter

from webapp.galleries.models import Gallery
from webapp.photos.models import Enrolment, Photo, Sighting

ALDER, BIRCH = "gallery/Alder_Demo/front.jpg", "gallery/Birch_Demo/front.jpg"


def changed(content, change, **options):
    buffer = io.BytesIO()
    change(Image.open(io.BytesIO(content))).save(buffer, "JPEG", quality=92, **options)
    return buffer.getvalue()


@pytest.fixture
def enrol(world, run_jobs):
    def enrol(files):
        batch = world.reviewer.upload(world.gallery, "enrol", files)
        run_jobs()
        return batch

    return enrol


@pytest.fixture
def analyse(world, run_jobs):
    def analyse(content):
        batch = world.reviewer.upload(world.gallery, "analyse", {"photo.jpg": content})
        run_jobs()
        return batch.photos.get()

    return analyse


def test_the_demos_probes_rank_their_own_person_first(visitor, run_jobs):
    visitor("ada").send("demo")
    run_jobs()
    assert {photo.state for photo in Photo.objects.all()} == {"done"}
    probes = Sighting.objects.filter(photo__name__startswith="probes/", result__number=1)
    assert len(probes) == 13
    first = {face.photo.name: face.result.candidates.first().person.name for face in probes}
    assert first == {name: name.split("/")[1].replace("_", " ") for name in first}
    assert not Sighting.objects.filter(photo__name__startswith="strangers/", status="match").exists()


def test_a_poor_enrolment_is_warned_of(enrol, demo):
    enrol(
        {
            "Alder/good.jpg": demo(ALDER),
            "Twin/same.jpg": demo(ALDER),
            "Alias/again.jpg": changed(demo(ALDER), lambda image: image.rotate(3)),
            "Birch/small.jpg": changed(demo(BIRCH), lambda image: image.reduce(4)),
            "Elm/blurred.jpg": changed(
                demo("gallery/Elm_Demo/front.jpg"), lambda i: i.filter(ImageFilter.GaussianBlur(7))
            ),
            "Iris/side.jpg": demo("gallery/Iris_Demo/right.jpg"),
            "Fern/covered.jpg": demo("probes/Fern_Demo/fern-mask.jpg"),
        }
    )
    flags = dict(Enrolment.objects.values_list("person__name", "flags"))
    assert (flags["Alder"], flags["Iris"]) == ([], ["turned"])
    wanted = {"Twin": "duplicate", "Alias": "lookalike", "Birch": "small", "Elm": "blurred", "Fern": "covered"}
    assert {name: flag for name, flag in wanted.items() if flag in flags[name]} == wanted


def test_a_face_in_the_wrong_folder_is_warned_of(enrol, demo):
    enrol({"Alder/1.jpg": demo(ALDER), "Alder/2.jpg": demo("gallery/Hazel_Demo/front.jpg")})
    assert [enrolment.flags for enrolment in Enrolment.objects.all()] == [[], ["unlike"]]


def test_a_group_photo_waits_for_a_pick(world, enrol, run_jobs, demo):
    photo = enrol({"Fern/group.jpg": demo("group.jpg")}).photos.get()
    assert photo.needs_pick
    assert len(world.reviewer.open("photo-pick", photo).context["faces"]) == 3
    world.reviewer.send("photo-pick", photo, face=2)
    run_jobs()
    assert Enrolment.objects.get().box == pytest.approx(photo.choices["boxes"][2])


def test_a_reconstruction_is_never_enrolled(world, enrol, analyse, demo):
    run = analyse(demo("probes/Iris_Demo/iris-lost.png")).runs.get()
    photo = enrol({"Iris/1.png": world.viewer.open("run-restored", run).content}).photos.get()
    assert "never enrolled" in photo.message
    assert not Enrolment.objects.exists()


def test_earlier_photos_are_matched_again_without_a_new_run(world, enrol, analyse, run_jobs, demo):
    photo = analyse(demo("probes/Birch_Demo/birch-bare.jpg"))
    assert photo.sightings.get().status == "unknown"
    enrol({"Birch/1.jpg": demo(BIRCH), "Alder/1.jpg": demo(ALDER)})
    world.reviewer.send("rematch", world.gallery)
    run_jobs()
    assert photo.sightings.get().person.name == "Birch"
    assert photo.runs.count() == 1
    assert "Match again" not in world.reviewer.open("rematch", world.gallery).text


def test_a_deleted_person_is_gone_from_the_worker_at_once(world, enrol, analyse, demo):
    enrol({"Birch/1.jpg": demo(BIRCH), "Alder/1.jpg": demo(ALDER)})
    birch = analyse(demo(BIRCH)).sightings.get().person
    assert birch.name == "Birch"
    world.owner.send("person-delete", birch)
    ranked = analyse(demo("probes/Birch_Demo/birch-bare.jpg")).sightings.get().result.candidates
    assert list(ranked.values_list("person__name", "rank")) == [("Alder", 0)]


def test_a_confirmed_face_is_restored_from_its_persons_photos(world, enrol, analyse, run_jobs, demo):
    enrol({"Iris/1.jpg": demo("gallery/Iris_Demo/front.jpg")})
    face, iris = analyse(demo("probes/Iris_Demo/iris-lost.png")).sightings.get(), world.gallery.people.get()
    plain = world.viewer.open("result-after", face.result).content
    world.reviewer.send("decide", face, person=iris.pk, revision=0)
    world.reviewer.post(f"/faces/{face.pk}/restore/")
    run_jobs()
    face.refresh_from_db()
    assert (face.status, face.result.like) == ("confirmed", iris)
    assert world.viewer.open("result-after", face.result).content != plain


def test_no_picture_that_we_derive_carries_the_place(world, storage, enrol, analyse, demo):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (51.0, 30.0, 0.0), 18: "secret place"})
    enrol({"Alder/1.jpg": changed(demo(ALDER), Image.Image.copy, exif=exif)})
    result = (
        analyse(changed(demo("probes/Alder_Demo/alder-mask.jpg"), Image.Image.copy, exif=exif)).sightings.get().result
    )
    routes = [(f"result-{view}", result) for view in ("before", "after", "thumbnail")]
    routes += [(f"run-{view}", result.run) for view in ("preview", "restored", "mask")]
    for route in [*routes, ("enrolment-face", Enrolment.objects.get())]:
        assert not Image.open(io.BytesIO(world.viewer.open(*route).content)).getexif().get_ifd(0x8825)
    marked = [path.name for path in storage.rglob("*") if path.is_file() and b"secret place" in path.read_bytes()]
    assert marked == ["original", "original"]


def test_a_comparison_tells_one_person_from_two(world, run_jobs, demo):
    def verdict(*paths):
        first, second = (SimpleUploadedFile("a.jpg", demo(path)) for path in paths)
        batch = world.viewer.send("compare", first=first, second=second).context["batch"]
        run_jobs()
        return world.viewer.open("comparison", batch).context["job"].result["verdict"]

    assert verdict(BIRCH, "probes/Birch_Demo/birch-bare.jpg") == "match"
    assert verdict(BIRCH, "probes/Cedar_Demo/cedar-mask.jpg") == "unknown"


def test_a_gallery_of_aligned_crops_needs_no_detector(world, enrol, analyse, demo):
    def crop(path):
        return changed(demo(path), lambda image: image.crop((110, 170, 290, 400)).resize((60, 84)).convert("L"))

    Gallery.objects.update(cropped=True)
    enrol({"Alder/1.jpg": crop(ALDER), "Birch/1.jpg": crop(BIRCH)})
    photo = analyse(crop("probes/Birch_Demo/birch-bare.jpg"))
    face = world.reviewer.open("photo", photo).context["face"]
    assert (face.result.box, face.candidates[0].person.name) == ([0, 0, 60, 84], "Birch")
    assert world.viewer.open("result-layer", face.result, "mask").status_code == 200
