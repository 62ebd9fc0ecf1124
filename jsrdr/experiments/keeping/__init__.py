"""Keeping results.

results     the table of results as a CSV
provenance  its hashes, and parameters as text
storage     a result file that several processes add to
resuming    when saved rows may be reused
"""
