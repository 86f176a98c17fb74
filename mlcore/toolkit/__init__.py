"""Internal: all that `pipelines` may use of `mlcore` besides its public names. __init__.pyi lists it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
