"""The explanation of each code, from the pages in `explanations/`."""

import re
from importlib.resources import files

_HEADING = re.compile(r"^## (?=\w+: )", re.MULTILINE)


def explanations() -> dict[str, str]:
    """By code, in order. Each text starts with a line such as `E100: A file is missing`."""
    pages = (files(__package__) / "explanations").iterdir()
    texts = (page.read_text(encoding="utf-8") for page in pages if page.name.endswith(".md"))
    sections = sorted(section for text in texts for section in _HEADING.split(text)[1:])
    return {section.partition(":")[0]: section.strip() for section in sections}
