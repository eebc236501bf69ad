"""The only pages that need no sign-in: a link's, and the refusals. They hold nothing of the company."""

from html import escape
from pathlib import Path

from aiohttp import web

from kingclaw.company.company import Company
from kingclaw.platform.sign_ins import LINK_MINUTES, SIGN_IN_DAYS

STYLESHEET = "/sign-in.css"
_STYLES = Path(__file__).with_name("door.css").read_text()
_PAGE = """<!doctype html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · KingClawArmy</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="{stylesheet}">
</head>
<body><main><p class="name">KingClawArmy</p><h1>{title}</h1><p>{text}</p>{more}</main></body>
</html>
"""


class Door:
    def __init__(self, company: Company, command: str) -> None:
        self._company, self._command = company, command

    def welcome(self) -> web.Response:
        """The form posts to the link itself, so that only a tap uses it up, and no preview does."""
        button = escape(self._company.words("door.enter"))
        return self._page(200, "welcome", f'<form method="post"><button>{button}</button></form>')

    def ask_for_link(self, status: int, why: str) -> web.Response:
        how = escape(self._company.words("door.how"))
        return self._page(status, why, f"<p>{how}</p><code>{escape(self._command)} console link</code>")

    def refusal(self, status: int, why: str) -> web.Response:
        return self._page(status, why, "")

    def _page(self, status: int, name: str, more: str) -> web.Response:
        words = self._company.words
        page = _PAGE.format(
            language=self._company.config.language,
            title=escape(words(f"door.{name}_title")),
            text=escape(words(f"door.{name}", minutes=LINK_MINUTES, days=SIGN_IN_DAYS)),
            stylesheet=STYLESHEET,
            more=more,
        )
        # The address may be a link's, which must be in no referrer.
        headers = {"Referrer-Policy": "strict-origin"}
        return web.Response(status=status, text=page, content_type="text/html", headers=headers)


def stylesheet() -> web.Response:
    return web.Response(text=_STYLES, content_type="text/css")
