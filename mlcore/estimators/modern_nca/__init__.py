"""ModernNCA: the estimator, its network, and the training of one."""
