"""Nothing that a release offered is gone. These need no server."""

import pytest

from tests.compat import surface
from tests.compat.compare import breaks
from tests.support.shell import Shell

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("part", surface.PARTS)
def test_nothing_is_removed(release, part):
    assert breaks(release.surface[part], surface.PARTS[part]()) == []


def test_every_released_name_still_imports(release):
    released = release.surface["python"]
    assert breaks(released, surface.python(released)) == []


async def test_the_version_flag_stays(tmp_path):
    assert (await Shell({}, tmp_path).text("--version")).startswith("kingclaw ")
