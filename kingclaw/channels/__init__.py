"""What Discord and the terminal share: the chairman's words in, and notices out."""
