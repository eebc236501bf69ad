"""His decision on a packet, or on an action that failed. It takes the same way as a press in Discord."""

from msgspec.structs import replace

from kingclaw.errors import BadInput, Conflict
from kingclaw.sdk.console import Done, PageContext, View
from services.console.forms import chosen
from services.console.posts.placing import CONVERSATION

_OUTCOMES = {"approve": "approved", "revise": "revised", "reject": "rejected"}


async def decide(context: PageContext) -> Done | View:
    client, name, action = context.client, context.path["id"], chosen(context)
    is_decision = action.verb in _OUTCOMES and action.target == name and context.field("hash")
    approval_id, _, attempt = action.target.partition("#")
    settles = action.verb in ("retry", "dismiss") and approval_id == name and attempt.isdecimal()
    if not (is_decision or settles):
        raise BadInput("that is no choice of this packet; load the page again")
    if (await client.approval(name)).hash != context.field("hash"):
        raise Conflict("that is not the hash of this packet; nothing was changed")

    files = [await client.upload(each.name, each.content) for each in context.uploads]
    action = replace(action, hash=context.field("hash"), files=(*action.files, *files))
    reply = await client.press(
        replace(action, text=""), note=action.text, conversation=CONVERSATION, key=context.key
    )
    assert reply is not None
    if reply.choices:
        return View("question.html", reply=reply, approval=name, hash=action.hash)
    # As an error, it leaves his note in the form.
    if is_decision and (await client.approval(name)).status != _OUTCOMES[action.verb]:
        raise Conflict("\n".join(filter(None, [reply.text, reply.detail])))
    return Done(reply.text)
