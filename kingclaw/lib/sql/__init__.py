"""Read-only SQL over attached tables and the company's records, and charts of its results."""
