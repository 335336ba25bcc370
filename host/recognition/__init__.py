"""The engine that names teams and activities, and the training of its models."""
