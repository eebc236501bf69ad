"""What the parts of `Client` share: the company, as its files and the log make it."""

from kingclaw.company.company import Company
from kingclaw.operations import Operations
from kingclaw.platform.link import Link
from kingclaw.platform.settings import Settings
from kingclaw.views.staff import refresh_roles


def read_company(settings: Settings | None = None) -> Company:
    from kingclaw.channels import hiring
    from kingclaw.company.loader import load_company
    from services.agents import tools  # an exception in pyproject.toml: its folder is listed, and none is run

    return load_company(settings or Settings(), tools, *hiring.EXTENSIONS)


class WithCompany(Operations):
    def __init__(
        self, link: Link, company: Company | None = None, *, settings: Settings | None = None
    ) -> None:
        """Without `company`, the files of the home in `settings` are read when a call first needs them."""
        super().__init__(link)
        self._loaded = company
        self._settings = settings

    async def _company(self) -> Company:
        self._loaded = self._loaded or read_company(self._settings)
        await refresh_roles(self._log, self._loaded)
        return self._loaded
