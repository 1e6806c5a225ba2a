"""Independent training: from the painted pixels to each pixel's class scores, by its own features alone."""
