"""Parsers with no I/O, and the thin transports that hand what they parse to the intake."""
