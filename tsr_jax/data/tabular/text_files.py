"""Turns the bytes of a user's file into text."""

import itertools
import logging
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from tsr_jax import storage
from tsr_jax.errors import TsrError

# Best first. Legacy code pages cannot be told apart by a few names, so only Windows-1252 is
# tried. Latin-1 takes any bytes, and keeps the numbers of every code page right.
_UNICODE = ("utf_8", "utf_16", "utf_32")
_ENCODINGS = (*_UNICODE, "cp1252", "latin_1")
# What other alphabets come out as in Windows-1252, and no western word has.
_GARBLED = re.compile(r"[\x80-\x9f]|[¡-ÿ]{4}")
_ACCENTED_WORD = re.compile(r"[A-Za-z]{0,30}[^\0-\x7f][^\0-@]{0,30}")
_log = logging.getLogger(__name__)


class DecodedText(NamedTuple):
    text: str
    encoding: str


def decode(content: bytes) -> DecodedText:
    """Guesses the encoding and never fails, which suits files where only the numbers matter."""
    # The library's score of how messy a text looks would throw out tables, and is turned off.
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=list(_ENCODINGS), threshold=99, preemptive_behaviour=False
    )
    best = min(matches, key=lambda x: _ENCODINGS.index(x.encoding))
    return DecodedText(str(best), best.encoding)


def read_text(path: Path) -> str:
    """Reads Unicode, or Windows-1252. The latter is a guess, so its accented words are shown."""
    storage.check_size(path, 1024, "a table")
    text, encoding = decode(path.read_bytes())
    is_guess = encoding not in _UNICODE
    if "\0" in text or (is_guess and _GARBLED.search(text)):
        raise TsrError(
            f"{path}: not text in UTF-8, UTF-16 or Windows-1252; "
            'save it as UTF-8, which Excel calls "CSV UTF-8".'
        )
    if is_guess:
        words = dict.fromkeys(x[0] for x in itertools.islice(_ACCENTED_WORD.finditer(text), 1000))
        message = "%s is read as Windows-1252: %s. If that is misspelt, save the file as UTF-8."
        _log.warning(message, path, ", ".join(list(words)[:5]))
    return text
