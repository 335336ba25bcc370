"""From what devices send to what the record holds. Nothing is acknowledged before it is stored."""
