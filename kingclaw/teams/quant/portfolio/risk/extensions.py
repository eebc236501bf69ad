"""What limits, and the team's knowledge of his holdings, add to the company."""

from kingclaw.sdk import ActionCheck, Background, ChatCommand, Reaction, TeamNotice
from kingclaw.teams.quant.portfolio.limits import LimitsOffered, LimitsSet
from kingclaw.teams.quant.portfolio.risk import offer, packets, research, showing
from kingclaw.teams.quant.portfolio.risk.requests import SET_LIMITS
from proto.company_events import ProfileSaved
from proto.flow_events import ApprovalRequested, FlowEnded

EXTENSIONS = (
    SET_LIMITS,
    ChatCommand("limits", r"(?:我的)?風險上限|(?:my )?(?:risk )?limits", showing.in_chat),
    # A profile that company.toml seeds has no event. At the very first start, Discord would miss the offer.
    Reaction("offer_limits", [ProfileSaved.TYPE, FlowEnded.TYPE], offer.offer),
    TeamNotice("limits_offered", [LimitsOffered.TYPE], offer.tell),
    Reaction("withdraw_in_breach", [LimitsSet.TYPE, ApprovalRequested.TYPE], packets.on_change),
    ActionCheck(packets.KIND, packets.check_action, required=False),
    Background("his_limits", research.his_limits),
    Background("his_holdings", research.his_holdings),
)
