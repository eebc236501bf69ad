"""The company: who works there, what it costs, its budgets, and his profile."""

from kingclaw.sdk.console import Menu, Page
from services.console.pages.company import profile, roles, spend

page = Page(
    __name__, "company", Menu("console_company.title", "/company", "company", 60), assets=["company.css"]
)

page.get("/company")(roles.by_team)
page.get("/company/roles/{role}")(roles.show)
page.get("/company/costs")(spend.show_costs)
page.get("/company/costs/tokens")(spend.show_tokens)
page.get("/company/budgets")(spend.show_budgets)
page.post("/company/budgets/set")(spend.set_budget)
page.post("/company/budgets/raise")(spend.raise_budget)
page.get("/company/profile")(profile.show)
page.post("/company/profile")(profile.settle)
