"""The editor's traffic: plain routes, which are fast and fail with real error codes.

editor/types.js mirrors their records.
"""
