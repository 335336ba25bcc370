"""Alerts on people, which need no plan, and the list of standing alerts that plans add to."""
