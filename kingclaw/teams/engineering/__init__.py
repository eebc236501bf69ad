"""Code that the chairman asks for, checked before he sees it."""
