from django.db import connection
from django.test.utils import CaptureQueriesContext

from webapp.galleries.crowd import fill
from webapp.pages import PAGE_SIZE


def queries(browser, pages):
    counts = {}
    for name, url in pages.items():
        with CaptureQueriesContext(connection) as captured:
            response = browser.get(url)
        assert response.status_code == 200, name
        assert len(response.context.get("page") or ()) <= PAGE_SIZE, name
        counts[name] = len(captured)
    return counts


def test_no_page_asks_more_of_the_database_as_the_gallery_grows(visitor):
    owner = visitor("owner")
    small = queries(owner, fill(owner.user, people=20, results=40))
    large = queries(owner, fill(owner.user, people=200, results=1500))
    assert large == small
    assert max(large.values()) <= 20


def test_pages_list_everyone_once(visitor):
    owner = visitor("owner")
    path = fill(owner.user, people=130, results=2)["people"].rstrip("?")
    seen, query = [], "?q=person"
    while query:
        page = owner.get(path + query).context["page"]
        seen, query = [*seen, *(person.name for person in page)], page.next_url
    assert len(seen) == 130
    assert seen == sorted(set(seen))
