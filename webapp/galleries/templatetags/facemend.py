import math

from django import template
from django.templatetags.static import static
from django.utils.html import format_html

from recovery.identify import verdicts
from webapp.accounts import audit
from webapp.galleries.models import Gallery
from webapp.photos.models import Sighting

register = template.Library()

TABS = {"review": "review", "person-matches": "review", "unknown": "unknown"} | dict.fromkeys(
    ("photos", "faces", "photo", "photo-report"), "photos"
)
TONES = {
    **dict.fromkeys(("confirmed", "match", "done"), "good"),
    **dict.fromkeys(("review", "skipped", "cancelled"), "warn"),
    "failed": "bad",
    "running": "busy",
}


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag(takes_context=True)
def current_tab(context: template.Context) -> str:
    """Which of a gallery's tabs the page belongs under."""
    name = context["request"].resolver_match.url_name
    if name == "batch":
        return "people" if context["batch"].kind == "enrol" else "photos"
    return "" if context.get("section") else TABS.get(name, "people")


@register.simple_tag
def needing_review(gallery: Gallery) -> int:
    return gallery.sightings.filter(status=Sighting.Status.REVIEW).count()


@register.filter
def tone(state: str) -> str:
    """The colour class of a face's status or a file's state."""
    return TONES.get(state, "")


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def counted(count: int | None, words: str) -> str:
    """`3|counted:"person,people"` is "3 people"."""
    return audit.counted(count or 0, *words.split(","))


@register.filter
def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@register.filter
def in_words(score: float) -> str:
    return verdicts.in_words(score)


@register.filter
def points(score: float) -> str:
    """Rounded down, so that a score just short of a threshold does not seem to reach it."""
    return f"{math.floor(score * 10) / 10:.1f}".replace("-", "−")


@register.filter
def similarity(score: float) -> str:
    return f"{verdicts.similarity(score):.3f}"


@register.filter
def odds(score: float) -> str:
    """A score is a rarity. Past one in ten thousand it is extrapolated, so no figure is claimed for it."""
    if score < 0.25:
        return "Most strangers score as high"
    if score >= 4:
        return "Fewer than 1 stranger in 10,000 scores as high"
    return f"About 1 stranger in {int(float(f'{10**score:.1g}')):,} scores as high"


@register.filter
def file_name(path: str) -> str:
    return path.rpartition("/")[2]
