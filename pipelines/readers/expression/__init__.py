"""The formats of gene expression, each turned into a `Sheet` with a row for each sample."""
