"""The core's pages. Each folder has a `page.py` with a `page = Page(...)`, which `registry` finds."""
