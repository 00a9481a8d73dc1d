"""Take secrets out of text that is about to be logged or sent."""

import re

from app.settings import Settings

# Keys, sign-ins and signing secrets, and the password of any address.
_SHAPES = r"\bhws?_[\w-]{43}|\bwhsec_[\w+/=]+|(?<=password=)[^\s&]+"
_USER_AND_PASSWORD = re.compile(r"(?<=://)([^\s:/@]{0,200}:)[^\s]{1,500}(?=@)")
_SHORTEST = 8  # a shorter secret would also match ordinary words, and so show itself


class Redact:
    def __init__(self, settings: Settings) -> None:
        configured = filter(None, (settings.admin_key, settings.sources.usgs_key))
        known = [secret.get_secret_value().strip() for secret in configured]
        patterns = [re.escape(secret) for secret in known if len(secret) >= _SHORTEST]
        self._secrets = re.compile("|".join([*patterns, _SHAPES]))

    def __call__(self, text: str) -> str:
        return _USER_AND_PASSWORD.sub(r"\1[secret]", self._secrets.sub("[secret]", text))
