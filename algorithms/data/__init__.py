"""The values that pass between the steps: regions, strokes, image sources and settings."""
