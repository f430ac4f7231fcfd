"""Recognise, detect and verify. Each waits for a worker, and leaves neither a file nor a row behind."""

import io
from typing import Any

from django.http import HttpRequest

from webapp.api import keys, uploads
from webapp.api.compreface import subjects, wire
from webapp.api.models import ApiKey
from webapp.jobs import queue
from webapp.photos.models import Batch

PLUGINS = ("landmarks", "mask")


def _call(kind: str, key: ApiKey, options: wire.Options, files: dict[str, bytes], **args: Any) -> dict:
    keys.log_search(key)
    finding = {"limit": options.limit, "threshold": options.threshold, "detect": options.detect}
    return queue.call(f"compreface_{kind}", files=files, timeout=wire.SECONDS, finding=finding, **args)


def _face(face: dict, options: wire.Options) -> dict:
    """Workers describe a face in full, and this leaves out what was not asked for."""
    unasked = {*PLUGINS} - options.plugins | (set() if options.status else {"execution_time"})
    return {name: value for name, value in face.items() if name not in unasked}


def _answer(result: list, found: dict, options: wire.Options) -> dict:
    versions = {"detector": "facemend", "calculator": found["descriptor"]}
    versions |= {name: "facemend" for name in PLUGINS if name in options.plugins}
    return {"result": result} | ({"plugins_versions": versions} if options.status else {})


def recognize(request: HttpRequest, key: ApiKey) -> dict:
    options = wire.Options.of(request)
    [(content, name)] = wire.images(request, "file")
    found = _call("recognize", key, options, {"file": content}, gallery=key.gallery_id, count=options.candidates)
    if key.gallery.keep_api_photos:
        uploads.submit(key, Batch.Kind.ANALYSE, io.BytesIO(content), name, bulk=True)
    ids = {one["subject"] for face in found["faces"] for one in face["subjects"]}
    names = dict(key.gallery.people.filter(pk__in=ids).values_list("pk", "name"))
    for face in found["faces"]:
        face["subjects"] = [
            one | {"subject": names[one["subject"]]} for one in face["subjects"] if one["subject"] in names
        ]
    return _answer([_face(face, options) for face in found["faces"]], found, options)


def verify_face(request: HttpRequest, key: ApiKey, image_id: str) -> dict:
    """Each face of the image against one enrolled photo. An unknown id is like nobody."""
    options = wire.Options.of(request)
    [(content, _)] = wire.images(request, "file")
    enrolment = subjects.examples(key, [image_id]).first()
    args = {"gallery": key.gallery_id, "enrolment": enrolment and enrolment.pk}
    found = _call("verify_face", key, options, {"file": content}, **args)
    subject = {"subject": enrolment.person.name if enrolment else ""}
    return _answer([_face(face, options) | subject for face in found["faces"]], found, options)


def detect(request: HttpRequest, key: ApiKey) -> dict:
    options = wire.Options.of(request)
    [(content, _)] = wire.images(request, "file")
    found = _call("detect", key, options, {"file": content})
    return _answer([_face(face, options) for face in found["faces"]], found, options)


def verify(request: HttpRequest, key: ApiKey) -> dict:
    """The source image's subject against each face of the target image."""
    options = wire.Options.of(request)
    (source, _), (target, _) = wire.images(request, "source_image", "target_image")
    found = _call("verify", key, options, {"source": source, "target": target})
    pair = {
        "source_image_face": _face(found["source"], options),
        "face_matches": [_face(face, options) for face in found["faces"]],
    }
    answer = _answer([pair], found, options)
    # CompreFace puts the versions inside this route's result.
    pair |= {name: answer[name] for name in answer.keys() - {"result"}}
    return answer
