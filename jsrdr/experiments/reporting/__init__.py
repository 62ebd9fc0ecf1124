"""Reporting results."""
