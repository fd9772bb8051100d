"""Forward selection of columns, as scikit-learn selectors."""

from divbench.api.selection.auto import AutoSelector
from divbench.api.selection.dp import DpSelector

__all__ = ["AutoSelector", "DpSelector"]
