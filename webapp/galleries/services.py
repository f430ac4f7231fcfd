"""Create and change galleries, members and people. Deleting them is in `webapp.photos.deletion`."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from webapp.accounts.audit import Action, record
from webapp.errors import Conflict, Refusal
from webapp.galleries.models import LONGEST_NAME, Gallery, Membership, Person, Role
from webapp.jobs import queue
from webapp.jobs.models import Job
from webapp.photos.discarding import forget_likeness
from webapp.photos.models import Batch, Candidate, Enrolment, Photo, Result, Sighting
from webapp.review.models import Decision
from webapp.review.standing import settle, sightings_naming
from webapp.text import clean_line, clean_text, name_key, search_key

LONGEST_NOTE = 5000
LONGEST_KEEP_DAYS = 36500
NOT_EDITED = ("id", "revision", "revised", "rematch_job", "group_job")


def valid_name(name: str) -> str:
    name = clean_line(name)
    if not name:
        raise Refusal("A name cannot be empty.")
    if len(name) > LONGEST_NAME:
        raise Refusal(f"A name can have at most {LONGEST_NAME} characters.")
    return name


def _save_named(row: Gallery | Person, name: str, taken: str) -> None:
    row.name = valid_name(name)
    row.name_key = name_key(row.name)
    fields = [field.name for field in row._meta.concrete_fields if field.name not in NOT_EDITED]
    try:
        with transaction.atomic():
            row.save(update_fields=fields if row.pk else None)
    except IntegrityError:
        raise Conflict(taken.format(row.name), "name_taken") from None


def find_gallery(name: str) -> Gallery | None:
    return Gallery.objects.filter(name_key=name_key(name)).first()


@transaction.atomic
def create_gallery(name: str, *, actor: str, owner: User | None = None, cropped: bool = False) -> Gallery:
    """With no `owner`, only admins see the gallery until they add members."""
    gallery = Gallery(cropped=cropped)
    _save_named(gallery, name, "There is a gallery named “{}” already.")
    if owner:
        Membership.objects.create(gallery=gallery, user=owner, role=Role.OWNER)
    record(actor, Action.CHANGED, "created the gallery", gallery)
    return gallery


@transaction.atomic
def update_gallery(
    gallery: Gallery, *, name: str, cropped: bool, keep_days: int | None, keep_api_photos: bool, actor: str
) -> None:
    if cropped != gallery.cropped and gallery.photos.exists():
        raise Refusal("The kind of picture can be changed only while the gallery holds no photos.")
    if keep_days is not None and not 1 <= keep_days <= LONGEST_KEEP_DAYS:
        raise Refusal(f"Photos can be kept for 1 to {LONGEST_KEEP_DAYS:,} days, or until they are deleted.")
    gallery.cropped, gallery.keep_days, gallery.keep_api_photos = cropped, keep_days, keep_api_photos
    _save_named(gallery, name, "There is a gallery named “{}” already.")
    record(actor, Action.CHANGED, "changed the gallery's settings", gallery)


@transaction.atomic
def set_role(gallery: Gallery, user: User, role: Role | None, *, actor: str) -> None:
    """Give a user a role, or with None remove them. The last owner stays."""
    owners = gallery.memberships.filter(role=Role.OWNER)
    if role != Role.OWNER and list(owners.values_list("user", flat=True)) == [user.pk]:
        raise Refusal("A gallery needs an owner. Make someone else an owner first.")
    if role:
        Membership.objects.update_or_create(gallery=gallery, user=user, defaults={"role": role})
        record(actor, Action.CHANGED, f"gave {user.username} the {role.label.lower()} role", gallery)
    else:
        gallery.memberships.filter(user=user).delete()
        record(actor, Action.CHANGED, f"removed {user.username}", gallery)


def bump_revision(gallery_id: int) -> None:
    Gallery.objects.filter(pk=gallery_id).update(revision=F("revision") + 1, revised=timezone.now())


def find_person(gallery: Gallery, name: str) -> Person | None:
    return gallery.people.filter(name_key=name_key(name)).first()


def search_people(gallery: Gallery, query: str) -> QuerySet[Person]:
    """People whose name holds every word of the query, whatever its case and accents, or who have it as their id."""
    words = Q(*(Q(search_key__contains=word) for word in search_key(query).split()[:10]))
    return gallery.people.filter(words | Q(external_id=clean_line(query))) if words else gallery.people.all()


def get_or_create_person(gallery: Gallery, name: str) -> tuple[Person, bool]:
    name = valid_name(name)
    return gallery.people.get_or_create(
        name_key=name_key(name), defaults={"name": name, "search_key": search_key(name)}
    )


def save_person(person: Person, **details: str) -> None:
    """Check and store any of `name`, `external_id`, `notes` and `consent`. Callers write the audit log."""
    name = details.get("name", person.name)
    person.search_key = search_key(name)
    person.external_id = clean_line(details.get("external_id", person.external_id))
    person.notes = clean_text(details.get("notes", person.notes))
    person.consent = clean_text(details.get("consent", person.consent))
    if len(person.external_id) > LONGEST_NAME:
        raise Refusal(f"An external id can have at most {LONGEST_NAME} characters.")
    if max(len(person.notes), len(person.consent)) > LONGEST_NOTE:
        raise Refusal(f"A note can have at most {LONGEST_NOTE:,} characters.")
    if person.external_id:
        other = Person.objects.filter(gallery=person.gallery_id, external_id=person.external_id).exclude(pk=person.pk)
        if holder := other.order_by().values_list("name", flat=True)[:1]:
            raise Conflict(f"The external id “{person.external_id}” belongs to {holder[0]}.", "id_taken")
    _save_named(person, name, "Someone named “{}” is here already. Merge the two, or tell them apart in the name.")


@transaction.atomic
def create_person(gallery: Gallery, name: str, *, actor: str, **details: str) -> Person:
    person = Person(gallery=gallery)
    save_person(person, name=name, **details)
    record(actor, Action.ENROLLED, "added a person", gallery, person=person)
    return person


@transaction.atomic
def update_person(person: Person, *, actor: str, **details: str) -> None:
    save_person(person, **details)
    record(actor, Action.CHANGED, "edited a person's details", person.gallery, person=person)


@transaction.atomic
def merge_people(source: Person, target: Person, *, actor: str) -> None:
    """Give `target` all that is `source`'s, details included, and delete `source`."""
    if source.pk == target.pk or source.gallery_id != target.gallery_id:
        raise Refusal("Choose another person of the same gallery.")
    affected = sightings_naming([source.pk])
    of_source, of_target = Candidate.objects.filter(person=source), Candidate.objects.filter(person=target)
    for weaker, stronger in ((of_source, of_target), (of_target, of_source)):
        beaten = weaker.filter(result__candidates__in=stronger, result__candidates__rank__lt=F("rank"))
        Candidate.objects.filter(pk__in=beaten.values("pk")).delete()
    for model in (Photo, Enrolment, Candidate, Sighting):
        model.objects.filter(person=source).update(person=target)
    Decision.objects.filter(person=source).update(person=target, made_person=False)
    Result.objects.filter(like=source).update(like=target)
    Enrolment.objects.filter(lookalike=source).update(lookalike=target)
    clear_lookalikes(target.enrolments.filter(lookalike=target))

    spare_id = source.external_id if target.external_id and source.external_id else ""
    notes = [target.notes, source.notes, spare_id and f"Other external id: {spare_id}"]
    target.notes = "\n".join(dict.fromkeys(filter(None, notes)))
    target.consent = "\n".join(dict.fromkeys(filter(None, [target.consent, source.consent])))
    target.external_id = target.external_id or source.external_id
    target.save()
    source.delete()
    bump_revision(target.gallery_id)
    settle(affected)
    record(actor, Action.CHANGED, "merged two people", target.gallery, person=target)


def clear_lookalikes(enrolments: QuerySet[Enrolment]) -> None:
    """Drop the warnings that point at another person, who is gone or has turned out to be the same."""
    for enrolment in enrolments.defer("template", "landmarks"):
        flags = [flag for flag in enrolment.flags if flag not in (Enrolment.Flag.LOOKALIKE, Enrolment.Flag.DUPLICATE)]
        Enrolment.objects.filter(pk=enrolment.pk).update(flags=flags, flagged=bool(flags), lookalike=None)


@transaction.atomic
def move_photo(photo: Photo, person: Person, *, actor: str) -> None:
    """Enrol a photo for another person instead."""
    if not photo.person_id or photo.gallery_id != person.gallery_id:
        raise Refusal("Only an enrolled photo can be moved, and only within its gallery.")
    forget_likeness(Result.objects.filter(like=photo.person_id))
    Photo.objects.filter(pk=photo.pk).update(person=person)
    for enrolment in Enrolment.objects.filter(photo=photo):
        flags = [flag for flag in enrolment.flags if flag != Enrolment.Flag.UNLIKE]
        Enrolment.objects.filter(pk=enrolment.pk).update(person=person, flags=flags, flagged=bool(flags))
    clear_lookalikes(person.enrolments.filter(lookalike=person))
    bump_revision(person.gallery_id)
    record(actor, Action.CHANGED, "moved a photo to another person", person.gallery, person=person, photo=photo)


def dismiss_warnings(enrolment: Enrolment) -> None:
    Enrolment.objects.filter(pk=enrolment.pk).update(flags=[], flagged=False, lookalike=None)


@transaction.atomic
def request_rematch(gallery: Gallery, *, actor: str) -> Job:
    """Rank the gallery's analysed faces again, from their stored features."""
    job = Job.objects.filter(pk=gallery.rematch_job_id or 0, state=Job.State.QUEUED).first()
    gallery.rematch_job = job or queue.enqueue("rematch", bulk=True, gallery=gallery.pk)
    gallery.save(update_fields=["rematch_job"])
    record(actor, Action.SEARCHED, "matched earlier photos again", gallery)
    return gallery.rematch_job


def has_stale_matches(gallery: Gallery) -> bool:
    """Whether the enrolled faces have changed since some of the gallery's photos were ranked."""
    job = gallery.rematch_job
    if not gallery.revised or (job and job.state == Job.State.QUEUED):
        return False
    if job and job.state in (Job.State.RUNNING, Job.State.DONE) and (job.started or job.created) > gallery.revised:
        return False
    oldest = gallery.sightings.values_list("pk", flat=True).first()
    return Result.objects.filter(sighting=oldest, run__created__lt=gallery.revised).exists()


def is_enrolling(gallery: Gallery) -> bool:
    """Whether the photo that was last sent to be enrolled is still being worked on."""
    batch = gallery.batches.filter(kind=Batch.Kind.ENROL).first()
    newest = Photo.objects.filter(batch=batch, job__isnull=False).values_list("job__state", flat=True).last()
    return newest in Job.UNFINISHED
