"""Fits an image to a format, and sets words on it."""
