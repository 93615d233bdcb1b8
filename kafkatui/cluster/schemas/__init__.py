"""Layouts of the requests that kafka-python lacks, in its schema format."""
