"""Users' text in XML, where some characters are forbidden even when escaped."""

import re

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def allowed_in_xml(text: str) -> str:
    return _FORBIDDEN.sub(" ", text)
