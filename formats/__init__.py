"""Files to arrays and back: images, masks, tables and outlines."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, so that starting stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
