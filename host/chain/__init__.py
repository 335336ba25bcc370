"""Linear-chain conditional random fields on plain arrays."""
