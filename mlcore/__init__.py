"""Metric learning as scikit-learn estimators."""

import lazy_loader

__version__ = "0.1.0"

# __init__.pyi lists what is exported. Each name is imported when it is first used, as scikit-learn is slow to load.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("constraints", "evaluation", "objectives", "plot", "search")]
