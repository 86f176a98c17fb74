"""Measurements that fill reports/README.md. Run each as `python -m benchmarks.<name>`."""
