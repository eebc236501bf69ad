"""Live strategies: how their signals become order tickets, and how he reports and halts them."""
