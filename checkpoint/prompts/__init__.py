"""Everything that Baton says to a model, as the templates in this folder."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from aams.secrets.redaction import has_marker

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
# No quoted text may end the block that it stands in.
_templates.filters["unclosed"] = lambda text: re.sub(r"(?i)<(?=/baton-)", "< ", text)
_templates.tests["masked"] = has_marker


def render(name: str, /, **values: object) -> str:
    return _templates.get_template(f"{name}.jinja").render(values).strip()
