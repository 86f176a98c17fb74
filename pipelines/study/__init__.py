"""Internal: the protocol of honest evaluation that all applications share. It knows nothing of Luigi."""
