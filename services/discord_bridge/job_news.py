"""What is posted about scheduled jobs, and about strategies on paper."""

from msgspec.structs import replace

from kingclaw.company.company import Company
from kingclaw.company.schema import CEO
from kingclaw.present import jobs
from kingclaw.views.jobs import PAPER
from proto import cron
from proto.events import Event, types
from services.discord_bridge import cards
from services.discord_bridge.buttons import button
from services.discord_bridge.outbox import Outbox
from services.discord_bridge.post import Post

OF_JOBS = types(cron.JobAdded, cron.JobSkipped, cron.JobFinished)


async def announce_job(event: Event, company: Company, outbox: Outbox) -> None:
    words, errors = company.words, company.channels.routes.errors
    match event.body:
        case cron.JobSkipped(alert=True, title=title, lacks=lacks):
            post = cards.notice(jobs.lacking(title, lacks, words), company, CEO, colour=cards.AMBER)
            await outbox.add(f"job:{event.id}", errors, post)
        case cron.JobFinished(alert=True, title=title, reason=reason):
            post = cards.notice(words("cron.failed", title=title, reason=reason), company, CEO)
            await outbox.add(f"job:{event.id}", errors, post)
        case cron.JobAdded(job=job, spec=spec) if spec.order == PAPER:
            post = cards.notice(words("paper.live", **spec.params), company, spec.agent, colour=cards.BLUE)
            await outbox.add(f"job:{event.id}", company.channel_of(spec.agent), stoppable(post, job, company))


def stoppable(post: Post, job: str, company: Company) -> Post:
    return replace(post, buttons=(button(company.words("paper.stop"), "stop_job", job),))
