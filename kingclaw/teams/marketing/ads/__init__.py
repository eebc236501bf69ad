"""Meta and Google Ads exports, merged and measured: a plain library that knows no services."""
