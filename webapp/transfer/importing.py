"""Read an exported gallery. It goes through intake like any ZIP, and its manifest adds what the folders leave out."""

import io
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import transaction

from recovery.archives import is_archive
from webapp.errors import Refusal
from webapp.galleries import services
from webapp.galleries.models import Gallery, Person
from webapp.photos import deletion, intake
from webapp.photos.discarding import discard
from webapp.photos.models import Batch, Photo
from webapp.transfer import manifest

Details = Callable[[PurePosixPath], dict[str, Any] | None]


def import_gallery(
    file: IO[bytes],
    file_name: str,
    *,
    actor: str,
    name: str = "",
    into: Gallery | None = None,
    owner: User | None = None,
) -> Batch:
    """Queue an export, or any ZIP with a folder per person, for the gallery `into` or else for a new one.

    A new gallery is called `name`, or what it was called before, or after the file.
    """
    if not is_archive(file):
        raise Refusal("This is not a ZIP archive.", "bad_archive")
    found, paths = manifest.read(file)
    if PurePosixPath("facemend.sqlite3") in paths:
        raise Refusal("This is a backup of a whole installation. `facemend restore` puts it in place.", "bad_archive")
    if not found and not any(map(intake.folder_person, paths)):
        raise Refusal("This archive has no folders. It needs one for each person, with their name.", "bad_archive")
    if into and found:
        _require_same_kind(into, found)
    name = name.strip() or (found.name if found else PurePosixPath(file_name).stem)
    gallery = into or _create(name, found, actor, owner)
    try:
        batch = intake.start_batch(Batch.Kind.ENROL, gallery, actor=actor, owner=owner)
        intake.add_file(batch, file, file_name, bulk=True)
    except BaseException:
        if not into:
            deletion.delete_gallery(gallery, actor=actor)
        raise
    return batch


@transaction.atomic
def _create(name: str, found: manifest.Manifest | None, actor: str, owner: User | None) -> Gallery:
    gallery = services.create_gallery(name, actor=actor, owner=owner)
    if found:
        settings = found.model_dump(include={"cropped", "keep_days", "keep_api_photos"})
        services.update_gallery(gallery, name=name, **settings, actor=actor)
    return gallery


def _require_same_kind(gallery: Gallery, found: manifest.Manifest) -> None:
    if gallery.cropped != found.cropped:
        theirs, ours = ("aligned crops", "everyday photos")[:: 1 if found.cropped else -1]
        raise Refusal(f"This export holds {theirs}, and the gallery is for {ours}.", "bad_archive")


def prepare(archive: Photo, breathe: Callable[[], None]) -> Details:
    """For the worker that unpacks an archive: add its manifest's people, and say how to take each file.

    The function that it returns gives arguments for `intake.add_file`, or None for the manifest itself.
    """
    gallery, found = archive.gallery, None
    enrolling = gallery and archive.batch.kind == Batch.Kind.ENROL and not archive.person_id
    if enrolling and default_storage.exists(archive.original):
        try:
            with default_storage.open(archive.original) as file:
                found, paths = manifest.read(file)
            if found and gallery:
                _require_same_kind(gallery, found)
        except Refusal:
            discard(archive.folder)
            raise
    if not found or not gallery:
        return lambda path: None if manifest.is_manifest(path) else {}

    base = next(filter(manifest.is_manifest, paths)).parent
    names = {person.folder: person.name for person in found.people}
    photos = {base / person.folder / photo.file: photo for person in found.people for photo in person.photos}
    for number, person in enumerate(found.people):
        breathe()
        problems = _add_person(gallery, person)
        if missing := [photo.file for photo in person.photos if base / person.folder / photo.file not in paths]:
            problems.append(f"The archive lacks {len(missing)} of the photos that its manifest lists for this person.")
        if problems:
            key = f"{archive.pk}:person:{number}"
            intake.add_file(
                archive.batch, io.BytesIO(), person.folder, person=person.name, key=key, problem=" ".join(problems)
            )

    def details(path: PurePosixPath) -> dict[str, Any] | None:
        if manifest.is_manifest(path):
            return None
        folder = intake.folder_person(path.relative_to(base) if path.is_relative_to(base) else path)
        arguments = {"person": names.get(folder, folder)}
        if photo := photos.get(path):
            return arguments | {"name": photo.name or str(path), "box": photo.box, "rotation": photo.rotation}
        return arguments

    return details


def _add_person(gallery: Gallery, person: manifest.Person) -> list[str]:
    """Someone of that name who is here already keeps their details. Returns what could not be taken over."""
    if services.find_person(gallery, person.name):
        return []
    details = person.model_dump(include={"name", "external_id", "notes", "consent"})
    taken = person.external_id and gallery.people.filter(external_id=person.external_id).exists()
    try:
        services.save_person(Person(gallery=gallery), **details | ({"external_id": ""} if taken else {}))
    except Refusal as refusal:
        return [f"This person's details were left out. {refusal}"]
    return ["This person's external id was left out, since someone else here has it."] if taken else []
