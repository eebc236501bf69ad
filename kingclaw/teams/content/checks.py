"""What code checks and attaches when copy or a concept is handed in. No I/O."""

import re

import msgspec

from kingclaw.sdk import BadInput, Content, Submission
from kingclaw.teams.content.deliverables import OutwardCopy
from kingclaw.teams.content.formats import FORMATS, Excess, cells, excesses
from kingclaw.teams.content.pictures.design import COMPOSE, WORDED
from proto.attachments import ATTACHED_FILES

CREATIVE = "creative"
_FIGURE = re.compile(r"\{=[^}]*\}|\d+(?:[.,]\d+)*")


def check_copy(submission: Submission) -> Content:
    work: OutwardCopy = submission.deliverable
    attached = _pictures(work, submission)
    if submission.role != CREATIVE:  # whose text describes, and is not what is posted
        found = [
            each for name in dict.fromkeys(work.formats) for each in excesses(name, work.text, work.headline)
        ]
        if found:
            raise BadInput("; ".join(map(_too_long, found)))
    if submission.no_image and not (attached and submission.no_image == "not_tried"):
        attached["no_image"] = submission.no_image
    results = (each.result for _, each in submission.results if each.call.name == "make_image")
    if submission.no_image == "" and (paid := sum("image" in (result or ()) for result in results)):
        attached["images_made"] = paid
    return attached


def _too_long(excess: Excess) -> str:
    how = ", where a Chinese character counts as two" if FORMATS[excess.format].count is cells else ""
    return (
        f"{excess.format} takes at most {excess.most} for {excess.field}{how}, and yours has {excess.length}"
    )


def _pictures(work: OutwardCopy, submission: Submission) -> Content:
    """With each one's design, from which a later attempt can change the words and keep the image."""
    made = {
        each.result["picture"]: (each.result[ATTACHED_FILES][0], each.call.arguments)
        for _, each in submission.results
        if each.call.name == COMPOSE and each.result and ATTACHED_FILES in each.result  # not a home's own
    }
    names = [*dict.fromkeys(work.pictures)]
    if unknown := [name for name in names if name not in made]:
        raise BadInput(
            f"`pictures` names {', '.join(unknown)}, but takes only what {COMPOSE} returned in this task: "
            f"{', '.join(made) or 'nothing so far'}. Compose an earlier one again from its design; it is free"
        )
    if not names:
        return {}
    designs = [msgspec.json.decode(made[name][1])["design"] for name in names]
    set_on_them = " ".join(design.get(field, "") for design in designs for field in WORDED)
    if unsaid := {*_FIGURE.findall(set_on_them)} - {*_FIGURE.findall(work.text)}:
        raise BadInput(
            f"the pictures show {', '.join(sorted(unsaid))}. Put their exact words in `text` too, "
            "where code checks figures"
        )
    return {ATTACHED_FILES: [made[name][0] for name in names], "designs": designs}
