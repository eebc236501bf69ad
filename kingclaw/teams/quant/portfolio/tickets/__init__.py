"""Live strategies, and the order tickets that their signals become."""
