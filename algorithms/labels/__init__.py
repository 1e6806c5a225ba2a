"""Tells what the values of a label image stand for: classes, numbered objects, a background, or nothing."""
