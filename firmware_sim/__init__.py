"""Simulated boards, devices, links and exercises."""
