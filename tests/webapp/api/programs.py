"""Stand-ins for the programs that call the API, and the pictures that they send."""

import io
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image

import recovery
from webapp.api import keys

DEMO = Path(recovery.__file__).parent / "demo"
GROUP = (DEMO / "group.jpg").read_bytes()
MASKED_ALDER = (DEMO / "probes/Alder_Demo/alder-mask.jpg").read_bytes()
LOST_DATA = (DEMO / "probes/Gorse_Demo/gorse-lost.png").read_bytes()
STRANGER = (DEMO / "strangers/stranger-bare.jpg").read_bytes()


def portrait(name, view="front"):
    return (DEMO / f"gallery/{name}_Demo/{view}.jpg").read_bytes()


def encoded(image, format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def side_by_side(*photos):
    images = [Image.open(io.BytesIO(photo)) for photo in photos]
    sheet = Image.new("RGB", (images[0].width * len(images), images[0].height))
    for index, image in enumerate(images):
        sheet.paste(image, (index * images[0].width, 0))
    return encoded(sheet, quality=95)


# The enrolled portrait, shifted and saved again: a sure match, since these tests are not about accuracy.
BIRCH = encoded(Image.open(io.BytesIO(portrait("Birch"))).rotate(3, translate=(6, 4)))
NO_FACE = encoded(Image.new("RGB", (200, 200), "teal"))
PAIR = side_by_side(portrait("Dahlia"), portrait("Elm"))


class Program:
    """It has no cookie and no CSRF token, only a key. A call gives the answer's JSON, and checks its `status`."""

    def __init__(self, gallery, **options):
        self.gallery = gallery
        self.key, self.secret = keys.create_key(gallery, actor="test", **options)
        self.client = Client(enforce_csrf_checks=True, headers={"X-API-Key": self.secret})

    def request(self, line, json=None, *, files=None, name="photo.jpg", **fields):
        method, path = line.split(" ", 1)
        send, path = getattr(self.client, method.lower()), f"/api{path.removeprefix('/api')}"
        if files:
            return send(path, fields | {part: SimpleUploadedFile(name, content) for part, content in files.items()})
        return send(path) if json is None else send(path, json, content_type="application/json")

    def __call__(self, line, json=None, *, status=200, file=None, **options):
        response = self.request(line, json, **({} if file is None else {"files": {"file": file}}), **options)
        content = response.getvalue()
        assert response.status_code == status, content
        return response.json() if content and "json" in response["Content-Type"] else content

    def enroll_people(self, *names):
        for name in names:
            for view in ("front", "left"):
                assert self("POST /enroll", file=portrait(name, view), name=f"{view}.jpg", person=name)["enrolment"]

    def person(self, name):
        return next(person for person in self("GET /people")["items"] if person["name"] == name)
