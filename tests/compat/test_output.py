"""The parts of a release's surface that show only when the product runs."""

from tests.compat import driving
from tests.compat.compare import breaks


async def test_no_json_key_is_removed(upgraded, release, model):
    assert breaks(release.surface["json"], await driving.json_keys(upgraded, model, release.pin)) == []


async def test_no_metric_or_label_is_removed(kingclaw, release):
    assert breaks(release.surface["operation"], await driving.operation(kingclaw)) == []
