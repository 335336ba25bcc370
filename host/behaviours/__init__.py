"""Behaviour HMMs on the host: their files, their fitting, and the narration of their events."""
