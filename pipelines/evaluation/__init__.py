"""Internal: the protocol of honest evaluation that all problems share. It knows nothing of Luigi."""
