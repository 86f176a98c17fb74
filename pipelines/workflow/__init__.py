"""Internal: the Luigi tasks that all applications share. Nothing else imports luigi."""
