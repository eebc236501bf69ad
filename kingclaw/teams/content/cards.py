"""How copy and pictures are shown to him, and what he is warned of."""

import re
from datetime import date

from kingclaw.sdk import Bullets, Content, Part, Words, show_fields, to_json
from kingclaw.teams.content.formats import FORMATS, excesses
from kingclaw.teams.content.pictures.design import WORDED
from proto.work import Packet

OUTWARD_COPY = "outward_copy"
_CHOICES = ("placement", "formats")
_BY_CODE = ("pictures", "designs", "no_image", "images_made")
_SPEAKS_OF_ADS = re.compile(
    r"廣告|投放|業配|\b(?:ads?|advert\w*|sponsored|boosted|CP[CMA]|ROAS)\b", re.I | re.A
)


def show(content: Content, words: Words, whole: bool) -> list[Part]:
    """Pictures speak for themselves, so a card leaves their description to its attachment."""
    designs = content.get("designs", ())
    brief = ("text", "audience", "placement") if designs and not whole else ()
    hidden = {*_BY_CODE, *brief, *(["formats"] if designs else [])}
    parts = show_fields({k: v for k, v in content.items() if k not in hidden}, words, _CHOICES)
    if designs:
        paid = content.get("images_made")  # he may never have asked for images, and they cost him
        title = words("pictures.paid_for", count=paid) if paid else words("field.pictures")
        parts.insert(1, Bullets(title, [_line(each, words, whole) for each in designs]))
    return parts


def _line(design: Content, words: Words, whole: bool) -> str:
    width, height = FORMATS[design["format"]].size or (0, 0)
    name = f"{words('choice.' + design['format'])} {width}×{height}"
    said = [" ".join(design.get(field, "").split()) for field in WORDED]
    return words("mark.colon").join(filter(None, [name, " / ".join(filter(None, said)) * whole]))


def warnings(content: Content, words: Words, _: date) -> list[str]:
    if not (reason := content.get("no_image")):
        return []
    why = words(f"no_image.{reason}")
    if content.get("designs"):
        return [words("pictures.earlier_images", why=why)]
    hint = words("pictures.send_a_photo") if reason in ("no_endpoint", "not_served") else ""
    return [words("pictures.only_described", why=why) + hint]


def copies(content: Content) -> list[str]:
    return [] if content.get("designs") else ["headline", "text"]


def may_be_an_ad(packet: Packet, words: Words) -> list[str]:
    said = [packet.title, *packet.params.values(), *(s.get("audience") for s in packet.sections.values())]
    return [words("action.maybe_ad")] if _SPEAKS_OF_ADS.search(to_json(said)) else []


def too_long(packet: Packet, words: Words) -> list[str]:
    """The copy as it goes out, in every format that either author names: they work at the same time."""
    works = {name: each for name, each in packet.sections.items() if packet.types[name] == OUTWARD_COPY}
    if (copy := works.get("copy")) is None:
        return []
    names = [name for each in works.values() for name in each.get("formats", ())]
    names += [design["format"] for each in works.values() for design in each.get("designs", ())]
    return [
        words(f"too_long.{each.field}", format=words(f"choice.{name}"), length=each.length, most=each.most)
        for name in dict.fromkeys(names)
        for each in excesses(name, copy["text"], copy.get("headline"))
    ]
