"""Which encoding a text is in."""

import codecs
import re

# The detector judges prose, and a table's digits drown the evidence. So it gets only the words with letters beyond
# ASCII, spread out as in a sentence. On whole tables it refused a tenth of Western ones and passed a tenth of Chinese.
_ODD_WORD = re.compile(rb"[A-Za-z]{0,30}(?:[\xc0-\xff]|[\xa1-\xbf][^\0-\x3f]?[\x80-\xff])[A-Za-z\x80-\xff]*")
_MOST_WORDS, _FILLER = 500, b" and the "


def find_encoding(block: bytes) -> str:
    """Raises UnicodeError for any but UTF-8, UTF-16 and Windows-1252. The block may end inside a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(block)
    except UnicodeDecodeError as error:
        from charset_normalizer import from_bytes

        if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        words = dict.fromkeys(_ODD_WORD.findall(block, max(error.start - 30, 0), error.start + 2**16))
        if not from_bytes(_FILLER.join(list(words)[:_MOST_WORDS]), cp_isolation=["cp1252"], preemptive_behaviour=False):
            raise
        return "cp1252"
    return "utf-8"
