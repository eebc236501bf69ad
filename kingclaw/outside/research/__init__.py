"""What researchers read: news, search results, pages and market reports, as known on an as-of date."""
