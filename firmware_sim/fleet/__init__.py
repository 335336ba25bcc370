"""Many boards and a host in simulated time: their channel, and what it costs in accuracy."""
