"""A terminal inspector for Apache Kafka. The commands are the interface; modules are internal."""

__version__ = "0.1.0"
