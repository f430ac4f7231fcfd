import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from webapp.errors import Refusal
from webapp.galleries.details import read_sheet

CLEAN = 'Name,External id,Notes\nJosé Núñez,007,"Speaker, day 2"\nAda,E-2,\n'
ROWS = [{"name": "José Núñez", "external_id": "007", "notes": "Speaker, day 2"}, {"name": "Ada", "external_id": "E-2"}]
SAVED = {
    "clean": CLEAN,
    "with a byte order mark": "\ufeff" + CLEAN,
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "semicolons": "Name;External id;Notes\nJosé Núñez;007;Speaker, day 2\nAda;E-2;\n",
    "tabs": "Name\tExternal id\tNotes\nJosé Núñez\t007\tSpeaker, day 2\nAda\tE-2\n",
    "a separator line and a title": "sep=,\nStaff list,,\n,,\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,,\n"),
    "a repeated header": CLEAN.replace("Ada", "Name,External id,Notes\nAda"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "ids kept as text": CLEAN.replace("007", '="007"'),
    "other headings": 'NOTES ,first_name,Surname,ID\n "Speaker, day 2", José ,Núñez,\'007\n,Ada,,E-2',
}


def imported(world, text, encoding="utf-8-sig"):
    file = SimpleUploadedFile("people.csv", text if isinstance(text, bytes) else text.encode())
    return world.reviewer.send("import-details", world.gallery, file=file, encoding=encoding)


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_same_rows(way):
    sheet = read_sheet(SAVED[way].encode())
    assert [details for _, details in sheet.rows] == ROWS
    assert not sheet.problems


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "No header row"),
        (b"PK\x03\x04", "workbook"),
        (CLEAN.encode("cp1252"), "choose how it was saved"),
        (b'Name,Notes\nAda,"open\nBo,x\n', "Line 2 has a quotation mark"),
        (b"Name,Full name\nAda,Ada L\n", "mean the same"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(Refusal, match=cause):
        read_sheet(data)


def test_a_sheet_from_another_program_is_understood(world):
    world.person("Seán O'Neil")
    report = imported(world, "```\nId,Name,External id,Comment,Notes\n1,Seán O’Neil,12.0,a,b\n,---").context["report"]
    assert (report.counts, report.ignored_columns, len(report.problems)) == ({"updated": 1}, ["Id", "Comment"], 1)
    assert world.gallery.people.values_list("external_id", "notes").get() == ("12", "b")


def test_a_bad_row_is_reported_by_line_and_the_rest_go_in(world):
    text = "Name,Id,Age\nAda,1\nBo,1.23457E+15\nCy,#N/A\nDee,4,5,6\nEve,1\n,9\nFay,7\n"
    report = imported(world, text).context["report"]
    assert [line for line, _ in report.problems] == [3, 4, 5, 6, 7]
    assert report.ignored_columns == ["Age"]
    assert list(world.gallery.people.values_list("name", "external_id")) == [("Ada", "1"), ("Fay", "7")]


def test_rows_find_people_by_id_name_or_folder_name_and_blank_cells_change_nothing(world):
    people = [world.person("Old", external_id="1", notes="Kept"), world.person("Bo_Li"), world.person("33")]
    text = "Name,Id,Notes\nÅsa,1,\nBo Li,2,\nCy,33,\n".encode("cp1252")
    assert imported(world, text, "cp1252").context["report"].counts == {"updated": 3}
    for person in people:
        person.refresh_from_db()
    assert [(person.name, person.notes) for person in people] == [("Åsa", "Kept"), ("Bo Li", ""), ("Cy", "")]


def test_the_exported_sheet_imports_unchanged(world):
    world.person("=Ada", external_id="007", notes='Two\n"lines"; here', consent="-")
    world.person("李小龍")
    sheet = world.viewer.open("export-details", world.gallery).getvalue()
    assert b'"\'=Ada"' in sheet
    assert imported(world, sheet).context["report"].counts == {"unchanged": 2}
