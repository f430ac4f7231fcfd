"""One spelling for the text that people type or that file systems hand over."""

import re
import unicodedata

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\u200b\ufffe\uffff]")


def clean_text(text: str) -> str:
    """Composed Unicode, with plain line breaks and no control characters or direction overrides."""
    return unicodedata.normalize("NFC", CONTROLS.sub("", "\n".join(text.splitlines()))).strip()


def clean_line(text: str) -> str:
    return " ".join(clean_text(text).split())


def name_key(name: str) -> str:
    """What two spellings of one name share: case, Unicode composition and the shape of an apostrophe do not count."""
    return unicodedata.normalize("NFC", clean_line(name).casefold().replace("’", "'"))


def search_key(text: str) -> str:
    """Text for searching and sorting, where accents and underscores do not count either."""
    letters = unicodedata.normalize("NFKD", name_key(text)).replace("_", " ")
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
