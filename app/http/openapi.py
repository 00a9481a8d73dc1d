"""Changes to FastAPI's OpenAPI document, so that client generators can use all of it."""

import json
import re
from copy import deepcopy
from typing import Any

_BYTES = {"schema": {"type": "string", "format": "binary"}}


def as_bytes(*media_types: str) -> dict[str, Any]:
    """The `content` of a request or an answer that is a file."""
    return {media: deepcopy(_BYTES) for media in media_types}


def fit_for_generators(document: dict[str, Any]) -> dict[str, Any]:
    text = re.sub(
        r'(?<="#/components/schemas/)\w+', lambda name: _readable(name[0]), json.dumps(document)
    )
    document, schemas = json.loads(text), {}
    for name, schema in document["components"]["schemas"].items():
        # Generators name a class by its title, and drop those whose titles clash.
        schemas[_readable(name)] = schema | {"title": _readable(name)}
        for field in schema.get("properties", {}).values():
            _describe_object_default(field)
    document["components"]["schemas"] = schemas
    for operations in document["paths"].values():
        for operation in operations.values():
            content = operation["responses"].get("200", {}).get("content", {})
            if content and all(each == _BYTES for each in content.values()):
                # Generators know few media types, and would take `text/csv` to mean text.
                operation["responses"]["200"]["content"] = {
                    "application/octet-stream": _BYTES,
                    **content,
                }
    return document


def _readable(name: str) -> str:
    """`Page_Job_` becomes `JobPage`. Where two classes share a name, each gains its package's."""
    if name.startswith("Page_"):
        return f"{_readable(name.removeprefix('Page_').removesuffix('_'))}Page"
    parts = name.split("__")
    return parts[1].title() + parts[-1] if len(parts) > 2 else name


def _describe_object_default(field: dict[str, Any]) -> None:
    """openapi-python-client drops any schema that has an object as a default."""
    if isinstance(field.get("default"), dict):
        said = f"Left out, `{json.dumps(field.pop('default'))}`."
        field["description"] = f"{field.get('description', '')} {said}".strip()
