"""A tool's result, with what was asked of the tool."""

import msgspec

from kingclaw.lib.parts import Code
from kingclaw.lib.words import Words
from kingclaw.platform.text import to_json
from kingclaw.views.results import Result


def result_parts(result: Result, words: Words) -> list[Code]:
    asked = [] if result.arguments is None else [Code(words("check.asked"), result.arguments)]
    return [*asked, Code(result.tool, msgspec.json.format(to_json(result.content), indent=2))]
