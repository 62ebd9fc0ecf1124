"""Keeping results."""
