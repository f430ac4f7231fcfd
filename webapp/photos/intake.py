"""The one way in for a photo, from a page, the API, an archive or a folder. Each file gets a row, taken or not."""

import hashlib
import io
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import PurePosixPath
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import IntegrityError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from recovery.archives import ArchiveError, is_archive, read_archive
from recovery.images import MAX_BYTES, PhotoError, check_photo
from webapp.accounts.audit import Action, record
from webapp.errors import Conflict, Refusal
from webapp.galleries.models import Gallery, Person
from webapp.galleries.services import find_person, get_or_create_person, valid_name
from webapp.jobs import queue
from webapp.jobs.models import Job
from webapp.photos.discarding import discard
from webapp.photos.models import Batch, Discarded, Photo
from webapp.text import clean_line, name_key

LONGEST_UPLOAD = timedelta(hours=6)
NO_NAME = "Nobody is named for this photo. Put it in a folder with the person's name."
LASTING_FAILURES = ("no_face", "several_faces", "bad_archive")
ACTS = {
    Batch.Kind.ENROL: (Action.ENROLLED, "enrolled photos"),
    Batch.Kind.ANALYSE: (Action.SEARCHED, "analysed photos"),
    Batch.Kind.COMPARE: (Action.SEARCHED, "compared two photos"),
}


@transaction.atomic
def start_batch(
    kind: Batch.Kind, gallery: Gallery | None, *, actor: str, owner: User | None = None, name: str = ""
) -> Batch:
    """An empty batch. With no gallery its photos are restored but not identified, and only `owner` sees them."""
    if kind == Batch.Kind.ENROL and not gallery:
        raise Refusal("People are enrolled in a gallery.")
    # The folder of an enrolment often bears a person's name, which must not outlive the person.
    name = "" if kind == Batch.Kind.ENROL else clean_line(name)[:200]
    batch = Batch.objects.create(kind=kind, gallery=gallery, owner=owner, name=name)
    record(actor, *ACTS[Batch.Kind(kind)], gallery, batch=batch)
    return batch


def digest(file: IO[bytes]) -> str:
    file.seek(0)
    checksum = hashlib.sha256()
    while block := file.read(1 << 20):
        checksum.update(block)
    file.seek(0)
    return checksum.hexdigest()


def add_file(
    batch: Batch,
    file: IO[bytes],
    name: str,
    *,
    person: Person | str = "",
    key: str = "",
    bulk: bool = False,
    problem: str = "",
    source: Photo | None = None,
    **job_args: Any,
) -> Photo:
    """Take in a photo or a ZIP, and queue it. A file that is unusable or a repeat gets a row with `skipped` set.

    `person` is who an enrolled photo is for, and a new name creates them. A second call with the same `key` returns
    the first one's row. `bulk` work gives way to people who wait. A `problem` skips the file for that reason.
    """
    key, name = clean_line(key)[:200], clean_line(name)[-500:] or "photo"
    if key and (earlier := batch.photos.filter(key=key).exclude(key="").first()):
        return earlier
    photo = Photo(batch=batch, gallery=batch.gallery, name=name, key=key, source=source)
    photo.size = file.seek(0, io.SEEK_END)
    photo.is_archive = not problem and batch.kind != Batch.Kind.COMPARE and is_archive(file)
    if isinstance(person, str) and batch.gallery and _in_own_folder(name, person):
        person = _folder_owner(batch.gallery, person) or person.replace("_", " ")
    person_name = person.name if isinstance(person, Person) else person
    photo.skipped = problem or _check(photo, file, person_name)
    note = None
    if not photo.skipped:
        note = Discarded.objects.create(folder=photo.folder, due=timezone.now() + LONGEST_UPLOAD)
        default_storage.save(photo.original, file if isinstance(file, File) else File(file))
    try:
        with transaction.atomic():
            _save(photo, person, bulk, job_args)
            if note and not photo.skipped:
                note.delete()
    except IntegrityError:
        discard(photo.folder)
        if key and (earlier := Photo.objects.filter(batch=batch.pk, key=key).first()):
            return earlier
        raise Conflict("The batch or the person was deleted while this file was on its way.") from None
    if note and photo.skipped:
        discard(photo.folder)
    return photo


def _in_own_folder(path: str, person_name: str) -> bool:
    folders = PurePosixPath(path.replace("_", " ")).parts[:-1]
    return clean_line(person_name.replace("_", " ")) in map(clean_line, folders)


def _folder_owner(gallery: Gallery, folder: str) -> Person | None:
    """A folder may bear a person's name, that name with underscores, or their external id."""
    by_id = gallery.people.filter(external_id=clean_line(folder)).order_by("pk")
    return find_person(gallery, folder) or find_person(gallery, folder.replace("_", " ")) or by_id.first()


def _check(photo: Photo, file: IO[bytes], person_name: str) -> str:
    """Why the file cannot be taken, if it cannot. Also fills in its checksum."""
    try:
        if not photo.is_archive:
            photo.sha256 = digest(file) if photo.size <= MAX_BYTES else ""
            check_photo(file)
        if person_name.strip():
            valid_name(person_name)
        elif photo.batch.kind == Batch.Kind.ENROL and not photo.is_archive:
            return NO_NAME
    except (PhotoError, Refusal) as error:
        return str(error)
    return _repeat(photo, person_name)


def same_files(gallery_id: int | None, kind: str, sha256: str, person_name: str, path: str = "") -> list[Photo]:
    """The earlier rows of this very file, for the same purpose. One that was cancelled does not count.

    A file at the same `path` in a person's folder is the same enrolment, even if they were renamed or merged since.
    """
    filed = path if _in_own_folder(path, person_name) else None
    # Only the checksum is left to the database, which would otherwise be tempted by the gallery's index.
    ids = list(Photo.objects.filter(sha256=sha256).order_by().values_list("pk", flat=True))
    same = Photo.objects.filter(pk__in=ids).select_related("batch", "job", "person") if ids else []
    return [
        other
        for other in same
        if (other.gallery_id, other.batch.kind) == (gallery_id, kind)
        and other.state not in ("skipped", Job.State.CANCELLED)
        and (not other.person or other.person.name_key == name_key(person_name) or other.name == filed)
    ]


def has_seen(gallery: Gallery, kind: Batch.Kind, file: IO[bytes], path: str, person_name: str = "") -> bool:
    """Whether the file was taken in before, or turned away under this path."""
    sha256, path = digest(file), clean_line(path)
    if _in_own_folder(path, person_name) and (owner := _folder_owner(gallery, person_name)):
        person_name = owner.name
    if same_files(gallery.pk, kind, sha256, person_name, path):
        return True
    same = Photo.objects.filter(sha256=sha256).exclude(skipped="").values_list("gallery", "batch__kind", "name")
    return (gallery.pk, kind, path) in same


def _repeat(photo: Photo, person_name: str) -> str:
    """If this very file was taken in before, say so and link to it."""
    batch = photo.batch
    if photo.is_archive or batch.kind == Batch.Kind.COMPARE:
        return ""
    for other in same_files(batch.gallery_id, batch.kind, photo.sha256, person_name, photo.name):
        if other.person and other.state != Job.State.FAILED:
            photo.source, photo.person = other, other.person
            return "This photo is enrolled for this person already."
        if not other.person and (batch.gallery_id or other.batch_id == batch.pk):
            photo.source = other
            return "This photo was sent before."
    return ""


def _save(photo: Photo, person: Person | str, bulk: bool, job_args: dict[str, Any]) -> None:
    batch = photo.batch
    person_name = person.name if isinstance(person, Person) else person
    # Asked again under a lock, for the same file sent twice at once. SQLite has its write lock by now.
    if batch.gallery_id and connection.features.has_select_for_update:
        Gallery.objects.select_for_update(no_key=True).filter(pk=batch.gallery_id).values_list("pk").first()
    photo.skipped = photo.skipped or _repeat(photo, person_name)
    if batch.gallery and batch.kind == Batch.Kind.ENROL and person_name.strip() and not photo.person:
        if isinstance(person, Person):
            photo.person = person
        elif photo.skipped:
            photo.person = find_person(batch.gallery, person)
        else:
            photo.person = get_or_create_person(batch.gallery, person)[0]
    photo.is_archive &= not photo.skipped
    photo.save()
    if not photo.skipped and batch.kind != Batch.Kind.COMPARE:
        photo.job = queue.enqueue("unpack" if photo.is_archive else batch.kind, bulk=bulk, id=photo.pk, **job_args)
        photo.save(update_fields=["job"])


def folder_person(path: PurePosixPath) -> str:
    """Whom a photo is for, in a tree with a folder per person."""
    return path.parts[0] if len(path.parts) > 1 else ""


def unpack_archive(
    archive: Photo, breathe: Callable[[], None], details: Callable[[PurePosixPath], dict | None] = lambda path: {}
) -> None:
    """Add an archive's files to its batch, then remove it. A second call goes on where the first stopped.

    `breathe` is called before each file, and raises to stop the work. `details` gives, for a file's path, arguments
    of `add_file` to override, or None to pass over the file.
    """
    if not default_storage.exists(archive.original):
        if not archive.batch.photos.filter(key__startswith=f"{archive.pk}:").exists():
            raise Refusal("This archive could not be read. Send it again.")
        return
    count = 0
    try:
        with default_storage.open(archive.original) as file:
            for count, member in enumerate(read_archive(file), 1):
                breathe()
                if (overrides := details(member.path)) is None:
                    continue
                content = io.BytesIO(member.data or b"")
                options: dict[str, Any] = {
                    "name": str(member.path),
                    "person": archive.person or folder_person(member.path),
                    "problem": member.problem or "An archive inside an archive is not opened." * is_archive(content),
                }
                add_file(archive.batch, content, key=f"{archive.pk}:{count}", bulk=True, **options | overrides)
        if not count:
            raise ArchiveError("This archive holds no files.")
    except ArchiveError as error:
        discard(archive.folder)
        raise Refusal(str(error), "bad_archive") from None
    discard(archive.folder)


def start_comparison(files: Sequence[tuple[IO[bytes], str]], *, owner: User) -> Batch:
    """Queue two (file, name) pairs, to be told whether they show the same person."""
    if len(files) != 2:
        raise Refusal("Choose two photos.")
    for file, name in files:
        try:
            check_photo(file)
        except PhotoError as error:
            raise Refusal(f"{clean_line(name)}: {error}") from None
    batch = start_batch(Batch.Kind.COMPARE, None, actor=owner.username, owner=owner)
    for file, name in files:
        add_file(batch, file, name)
    with transaction.atomic():
        batch.photos.update(job=queue.enqueue("compare", id=batch.pk))
    return batch


def _jobs(photos: QuerySet[Photo]) -> QuerySet[Job]:
    return Job.objects.filter(pk__in=photos.values("job"))


def cancel(photos: QuerySet[Photo]) -> int:
    return queue.cancel(_jobs(photos))


def retriable(photos: QuerySet[Photo]) -> QuerySet[Photo]:
    """The cancelled and the failed, apart from those that need a person's help and would fail the same way again."""
    stopped = photos.filter(job__state__in=(Job.State.FAILED, Job.State.CANCELLED))
    return stopped.exclude(pk__in=stopped.filter(job__result__code__in=LASTING_FAILURES).values("pk"))


@transaction.atomic
def retry(photos: QuerySet[Photo]) -> int:
    return queue.retry(_jobs(retriable(photos)))
