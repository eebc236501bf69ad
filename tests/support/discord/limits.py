"""What Discord accepts in a message, a modal and a command. Lengths are in UTF-16 units, to be strict."""

import re

from tests.support.discord.errors import Refusal, require

FILE_BYTES = 10 * 2**20
REQUEST_BYTES = 25 * 2**20
ROW, BUTTON, SELECT, TEXT_INPUT, LABEL = 1, 2, 3, 4, 18
LINK = 5


def check_text(name, text, most, *, required=False):
    """Returns the length."""
    length = len((text or "").encode("utf-16-le", "surrogatepass")) // 2
    require(length <= most, f"{name} must be {most} or fewer in length, and is {length}")
    require(not required or (text or "").strip(), f"{name} is required")
    return length


def check_count(name, things, least, most):
    require(least <= len(things) <= most, f"{name} must be between {least} and {most} in number")


def check_unique(name, values):
    require(len(set(values)) == len(values), f"{name} cannot be duplicated")


def check_message(content, embeds, rows, attachments):
    check_text("content", content, 2000)
    check_count("embeds", embeds, 0, 10)
    total = sum(_check_embed(embed, {file.name for file in attachments}) for embed in embeds)
    require(total <= 6000, f"embeds must total 6000 or fewer in length, and total {total}")
    _check_rows(rows)
    check_count("attachments", attachments, 0, 10)
    if any(len(file.data) > FILE_BYTES for file in attachments):
        raise Refusal(40005)
    if not (content.strip() or embeds or rows or attachments):
        raise Refusal(50006)


def _check_embed(embed, filenames):
    fields = embed.get("fields", [])
    check_count("embed fields", fields, 0, 25)
    length = (
        check_text("embed title", embed.get("title"), 256)
        + check_text("embed description", embed.get("description"), 4096)
        + check_text("embed footer", embed.get("footer", {}).get("text"), 2048)
        + check_text("embed author", embed.get("author", {}).get("name"), 256)
        + sum(check_text("field name", field.get("name"), 256, required=True) for field in fields)
        + sum(check_text("field value", field.get("value"), 1024, required=True) for field in fields)
    )
    images = [embed[part]["url"] for part in ("image", "thumbnail") if part in embed]
    require(length or images, "an embed cannot be empty")
    require(re.match("https?://", embed.get("url", "https://")), "embed url is not well formed")
    for url in images:
        # Discord takes a name that matches no file, and shows no image. A test should hear of it.
        attached = url.startswith("attachment://") and url.removeprefix("attachment://") in filenames
        require(attached or re.match("https?://", url), f"embed image {url} is not attached")
    return length


def _check_rows(rows):
    check_count("rows", rows, 0, 5)
    for row in rows:
        require(row["type"] == ROW, "the fake knows only action rows")
        only_buttons = all(part["type"] == BUTTON for part in row["components"])
        check_count("components in a row", row["components"], 1, 5 if only_buttons else 1)
    parts = [part for row in rows for part in row["components"]]
    check_unique("custom_id", [part["custom_id"] for part in parts if "custom_id" in part])
    for part in parts:
        check_text("custom_id", part.get("custom_id"), 100, required=part.get("style") != LINK)
        if part["type"] == BUTTON:
            check_text("button label", part.get("label"), 80, required=not part.get("emoji"))
            check_text("button url", part.get("url"), 512, required=part["style"] == LINK)
        elif part["type"] == SELECT:
            check_text("placeholder", part.get("placeholder"), 150)
            check_count("options", part.get("options", []), 1, 25)
            check_unique("option value", [option["value"] for option in part["options"]])
            for option in part["options"]:
                for key in ("label", "value", "description"):
                    check_text(f"option {key}", option.get(key), 100, required=key != "description")


def text_inputs(modal):
    """Each text input of a modal, with the row or label that holds it."""
    for holder in modal["components"]:
        for part in [holder["component"]] if holder["type"] == LABEL else holder.get("components", []):
            if part["type"] == TEXT_INPUT:
                yield holder, part


def check_modal(modal):
    check_text("modal title", modal.get("title"), 45, required=True)
    check_text("custom_id", modal.get("custom_id"), 100, required=True)
    check_count("modal components", modal.get("components", []), 1, 5)
    check_unique("custom_id", [part["custom_id"] for _, part in text_inputs(modal)])
    for holder, part in text_inputs(modal):
        check_text("input label", holder.get("label") or part.get("label"), 45, required=True)
        check_text("input description", holder.get("description"), 100)
        check_text("custom_id", part["custom_id"], 100, required=True)
        check_text("placeholder", part.get("placeholder"), 100)
        check_text("input value", part.get("value"), 4000)
        require(0 <= part.get("min_length", 0) <= 4000, "min_length must be between 0 and 4000")
        require(1 <= part.get("max_length", 1) <= 4000, "max_length must be between 1 and 4000")


def check_commands(commands, most=100):
    """Commands, or the options of one."""
    check_count("commands or options", commands, 0, most)
    check_unique("name", [command["name"] for command in commands])
    optional = [not command.get("required") for command in commands]
    require(optional == sorted(optional), "required options must come before optional ones")
    for command in commands:
        for name in (command["name"], *(command.get("name_localizations") or {}).values()):
            require(re.fullmatch(r"[-\w]{1,32}", name) and name == name.lower(), f"name {name} is invalid")
        for text in (command.get("description"), *(command.get("description_localizations") or {}).values()):
            check_text("description", text, 100, required=True)
        check_count("choices", command.get("choices", []), 0, 25)
        check_commands(command.get("options", []), 25)
