"""Turns a page's view into HTML."""

from collections.abc import Sequence
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import jinja2
from aiohttp import web
from markupsafe import Markup

from kingclaw.company.company import Company
from kingclaw.platform.text import printable
from kingclaw.present.documents import titled
from kingclaw.present.figures import unchecked_line
from kingclaw.sdk.console import Page, View
from services.console.assets import Assets
from services.console.files import file_url, picture_url
from services.console.forms import KEY_FIELD, action_field
from services.console.guards import FORGERY_FIELD, forgery_token
from services.console.markup import host_of, linked, markdown

_FOLDER = Path(__file__).parent
# Macros are compiled once and see no template's values, so a form finds its token here.
_request: ContextVar[web.Request] = ContextVar("request")


class Templates:
    def __init__(self, pages: Sequence[Page], company: Company) -> None:
        self.assets = Assets({page.name: page.folder / "static" for page in pages})
        of_pages = {page.name: jinja2.FileSystemLoader(page.folder) for page in pages}
        self._jinja = jinja = jinja2.Environment(
            loader=jinja2.ChoiceLoader(
                [jinja2.PrefixLoader(of_pages), jinja2.FileSystemLoader(_FOLDER / "templates")]
            ),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_printable,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        jinja.filters.update(
            markdown=markdown,
            linked=linked,
            host=host_of,
            file_url=file_url,
            picture_url=picture_url,
            action_field=action_field,
            moment=company.moment,
            role=company.title_of,
            titled=lambda work: titled(work, company.words),
            unchecked=lambda figures: unchecked_line(figures, company.words),
            kind=lambda value: type(value).__name__,
            digest=lambda value: sha256(repr(value).encode()).hexdigest()[:12],
        )
        jinja.globals.update(
            company=company,
            words=company.words,
            static=self.assets.url,
            menu=sorted(
                ((page.name, page.menu) for page in pages if page.menu), key=lambda each: each[1].order
            ),
            form_fields=lambda: {FORGERY_FIELD: forgery_token(_request.get()), KEY_FIELD: uuid4().hex},
        )
        jinja.globals["ui"] = jinja.get_template("ui.html").module

    def render(self, request: web.Request, template: str, /, **values: object) -> Markup:
        token = _request.set(request)
        try:
            return Markup(self._jinja.get_template(template).render({"request": request} | values))
        finally:
            _request.reset(token)

    def view(self, request: web.Request, page: Page, view: View, position: int | None) -> Markup:
        values = {"this_page": page, "log_position": position} | view.values
        return self.render(request, f"{page.name}/{view.template}", **values)

    def part(self, request: web.Request, page: Page, view: View) -> Markup:
        return self.render(request, "part.html", this_page=page, html=self.view(request, page, view, None))


def _printable(value: object) -> object:
    """No text can reorder what he reads."""
    return printable(value) if type(value) is str else value
