"""test_programs.py runs this in the environment of CompreFace's own client: DEMO_FOLDER PHOTO_OF_BIRCH PORT KEY."""

import sys
from pathlib import Path

from compreface import CompreFace

demo, (probe, port, key) = Path(sys.argv[1]), sys.argv[2:]
server = CompreFace("http://127.0.0.1", port, {"det_prob_threshold": 0.8, "status": True, "prediction_count": 2})
recognition = server.init_face_recognition(key)
faces, subjects = recognition.get_face_collection(), recognition.get_subjects()
alder, birch = (str(demo / f"gallery/{name}_Demo/front.jpg") for name in ("Alder", "Birch"))
stranger = str(demo / "strangers/stranger-bare.jpg")


def expect(answer, expected):
    assert answer == expected, answer


added = [faces.add(alder, "Alder"), faces.add(Path(birch).read_bytes(), "José Ñ", {"det_prob_threshold": 0.8})]
expect([example["subject"] for example in added], ["Alder", "José Ñ"])
expect(faces.list()["faces"], added)
expect(subjects.add("No photo"), {"subject": "No photo"})
expect(subjects.list(), {"subjects": ["Alder", "José Ñ", "No photo"]})

answer = recognition.recognize(probe)
[face] = answer["result"]
expect([(one["subject"], one["similarity"] >= 0.6) for one in face["subjects"]], [("José Ñ", True), ("Alder", False)])
assert face["execution_time"] and answer["plugins_versions"], answer
[face] = recognition.recognize(stranger, {"face_plugins": "age, landmarks, mask"})["result"]
expect((face["subjects"][0]["similarity"] < 0.5, len(face["landmarks"])), (True, 5))

for photo, same in ((probe, True), (stranger, False)):
    [face] = faces.verify(photo, added[1]["image_id"], {"limit": 1})["result"]
    expect((face["subject"], face["similarity"] > 0.5), ("José Ñ", same))
    [pair] = server.init_face_verification(key).verify(birch, photo)["result"]
    expect(pair["face_matches"][0]["similarity"] > 0.5, same)
expect(len(server.init_face_detection(key).detect(str(demo / "group.jpg"), {"limit": 2})["result"]), 2)

expect(subjects.update("José Ñ", "Birch Demo"), {"updated": True})
expect(recognition.recognize(probe)["result"][0]["subjects"][0]["subject"], "Birch Demo")

# To CompreFace, an empty name means everybody.
expect((subjects.delete("")["code"], faces.delete_all("")["code"]), (32, 26))
expect(faces.delete(added[0]["image_id"]), added[0])
expect(subjects.delete("No photo"), {"subject": "No photo"})
expect(faces.delete_all("Birch Demo"), {"deleted": 1})
expect(subjects.list(), {"subjects": ["Alder"]})
expect(recognition.recognize(probe)["result"][0]["subjects"], [])
print("finished")
