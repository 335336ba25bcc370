"""Joint plans, and the monitor that tells whether one is on track."""
