"""Replies of a scripted creative that makes pictures."""

from tests.support.model import call, submit


def made_image(request):
    """The id of the task's last image."""
    return [result["image"] for result in request.results if "image" in result][-1]


def composed(source, **design):
    """The creative's call. `source` may be a function of the model's request."""

    def reply(request):
        name = source(request) if callable(source) else source
        usual = {"source": name, "format": "instagram_feed", "headline": "冬茶上市"}
        return call("compose_picture", design=usual | design)

    return reply


def hand_in(request):
    return submit(pictures=[result["picture"] for result in request.results if "picture" in result])
