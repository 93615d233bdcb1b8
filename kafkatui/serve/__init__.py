"""Headless watching, with metrics for Prometheus."""
