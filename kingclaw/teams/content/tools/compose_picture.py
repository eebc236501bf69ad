import asyncio
from typing import Any

from kingclaw.sdk import BadInput, ToolContext
from kingclaw.sdk.images import load_image, shown_as
from kingclaw.teams.content.pictures.design import Design
from proto.attachments import ATTACHED_FILES, Attachment

MOST_CALLS = 20  # each picture is sent again with every later turn
_MUCH_CROPPED, _MUCH_ENLARGED = 0.3, 2


async def compose_picture(context: ToolContext, design: Design) -> dict[str, Any]:
    """Fit an image to a format and set words on it, spelt exactly. It is free. You are shown the result."""
    from kingclaw.teams.content.pictures.compose import compose

    if context.call_number > MOST_CALLS:
        raise BadInput(f"a task may compose {MOST_CALLS} times; hand in the best that you have")
    made = await asyncio.to_thread(compose, await load_image(context, design.source), design)
    name = f"{design.format}-{context.call_number}.jpg"
    digest = await context.log.store_blob(made.jpeg)
    context.pictures.append(shown_as(name, digest, made.jpeg))
    notes = ["Much of the image was cropped. Check that the subject is whole."] * (
        made.cropped > _MUCH_CROPPED
    )
    notes += ["The image is small for this format, and may look soft."] * (made.enlarged > _MUCH_ENLARGED)
    # The words are not echoed: a price in a tool's result would count as a checked figure.
    return {"picture": name, "notes": notes, ATTACHED_FILES: [Attachment(name, digest, picture=True)]}
