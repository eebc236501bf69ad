"""Memory as the chairman sees it: entries, and the Markdown files that they make up."""
