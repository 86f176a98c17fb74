"""Measurements that fill the pages in reports/. Run each as `python -m benchmarks.<name>`."""
