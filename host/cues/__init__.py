"""Cues that the host derives from frames: of a subject, of its places, and of pairs."""
