"""Talking to Kafka."""
