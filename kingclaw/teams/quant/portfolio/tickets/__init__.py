"""Live strategies and their tickets, as the portfolio keeps them. What decides about them is in `live`."""
