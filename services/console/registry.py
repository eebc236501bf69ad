"""Finds the pages: the core's by their folders, and the teams' by their extensions."""

import pkgutil
import re
from functools import partial
from importlib import import_module

from aiohttp import web

from kingclaw.company.company import Company
from kingclaw.company.teams import attempt
from kingclaw.errors import BadInput
from kingclaw.sdk.console import ConsolePage, Page
from services.console import pages

_RESERVED = ("console", "static", "live", "files", "pictures", "more", "sign-in")


def find_pages(company: Company) -> list[Page]:
    """A team's page that cannot be loaded is logged and left out."""
    found: list[Page] = [
        import_module(f"{pages.__name__}.{each.name}.page").page
        for each in pkgutil.iter_modules(pages.__path__)
    ]
    in_use = company.teams.every(ConsolePage)
    for extension in company.teams.every(ConsolePage, even_off=True):
        if page := attempt(f"the page {extension.name}", partial(_of_team, extension, found, company)):
            found.append(page if extension in in_use else _without_menu(page))
    return found


def _of_team(extension: ConsolePage, others: list[Page], company: Company) -> Page:
    page = getattr(import_module(extension.module), "page", None)
    if not isinstance(page, Page):
        raise BadInput(f"{extension.module} has no `page = Page(...)`")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", page.name):
        raise BadInput(f"{page.name!r} is no name for a page: use lower-case letters, digits, - and _")
    taken = {*_RESERVED, *(other.name for other in others)}
    taken |= {path.split("/")[1] for other in others for _, path, _ in other.routes}
    if page.name in taken:
        raise BadInput(f"another page has the name {page.name}")
    for _, path, _ in page.routes:
        if not f"{path}/".startswith(f"/{page.name}/"):
            raise BadInput(f"the route {path} is not under /{page.name}")
        web.UrlDispatcher().add_resource(path)  # raises for a malformed one
    if page.menu and page.menu.word not in company.words.texts:
        raise BadInput(f"the team's words lack {page.menu.word}")
    if missing := [name for name in page.assets if not (page.folder / "static" / name).is_file()]:
        raise BadInput(f"{page.folder / 'static' / missing[0]} is missing")
    return page


def _without_menu(page: Page) -> Page:
    """A team that is switched off still shows its old packets."""
    hidden = Page(page.module, page.name, assets=page.assets)
    hidden.routes, hidden.parts = page.routes, page.parts
    return hidden
