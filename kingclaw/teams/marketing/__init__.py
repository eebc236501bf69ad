"""Market intelligence, the brand, and the figures of ad campaigns."""
