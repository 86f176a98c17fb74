"""The one reader of tables: a file becomes a `Sheet` of cells, and sheets become a `Dataset` of numbers."""
