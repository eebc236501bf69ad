"""Finding the figures in a piece of writing, and where each came from."""
