"""Which encoding a text is in."""

import codecs
import re

# Left to choose among all encodings, the detector mistakes short Western text for others.
_OTHER_ENCODINGS = ["utf_16", "cp1252"]
# Each byte that is not ASCII, with the letters around it. A table's digits would only drown the evidence.
_ODD_WORD = re.compile(rb"[A-Za-z]{0,30}[\x80-\xff][A-Za-z\x80-\xff]*")
_JUDGED_BYTES = 2**16


def find_encoding(block: bytes) -> str:
    """Raises UnicodeError for any but UTF-8, UTF-16 and Windows-1252. The block may end inside a character."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(block)
    except UnicodeError:
        from charset_normalizer import from_bytes

        start = next(_ODD_WORD.finditer(block)).start()
        sample = block[start : start + _JUDGED_BYTES]
        if match := from_bytes(sample, cp_isolation=_OTHER_ENCODINGS, preemptive_behaviour=False).best():
            return match.encoding
        raise
    return "utf-8"
