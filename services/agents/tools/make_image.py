from typing import Annotated, Any

import msgspec

from kingclaw.errors import BadInput
from kingclaw.sdk.images import keep_image, load_image, shown_as
from proto.base import NOT_BLANK, doc
from services.agents.files.painting import NotMade, PaintingContext
from services.agents.model.images import Order, Shape

Prompt = Annotated[str, msgspec.Meta(pattern=NOT_BLANK, max_length=4000)]
Sources = Annotated[tuple[str, ...], msgspec.Meta(max_length=4)]


async def make_image(
    context: PaintingContext,
    prompt: Annotated[Prompt, doc("The scene, or what to change. Ask for no lettering: it is misspelt.")],
    shape: Shape,
    sources: Annotated[Sources, doc("Up to 4 to work from: attached photos' names, or images' ids.")] = (),
) -> dict[str, Any]:
    """Make an image, or edit `sources` into one. You are shown it, and given its id. Each costs money."""
    if (painter := context.painter) is None:
        raise BadInput("only a role can call make_image")
    given = [await load_image(context, name) for name in sources]
    context.allow(painter.most_seconds)
    made = await painter.paint(Order(prompt, shape, given))
    if isinstance(made, NotMade):
        return {"no_image": made.reason, "why": made.detail}
    digest = await context.log.store_blob(made)
    name = keep_image(context, digest)
    context.pictures.append(shown_as(name, digest, made))
    return {"image": name, "images_left": painter.left}
