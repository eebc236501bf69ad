"""The list of flows, one flow, and one task."""

from kingclaw.sdk.console import Menu, Page
from services.console.pages.flow import flow, listing, task

page = Page(__name__, "flow", Menu("console_flow.title", "/flows", "flow", 30), assets=["flow.css"])

page.get("/flows")(listing.show)
page.get("/flows/{flow}")(flow.show)
page.post("/flows/{flow}/steer")(flow.steer)
page.post("/flows/{flow}/resume")(flow.resume)
page.post("/flows/{flow}/stop")(flow.stop)
page.get("/tasks/{task}")(task.show)
page.get("/tasks/{task}/output")(task.output)
page.get("/tasks/{task}/tools")(task.tools)
page.get("/tasks/{task}/messages/{number:[0-9]{1,6}}")(task.message)
page.get("/tasks/{task}/results/{event}")(task.result)
