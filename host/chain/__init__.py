"""Linear-chain conditional random fields on plain arrays."""

from host.chain.crf import CRF, Chain, RankOneChain, Stream
from host.chain.decoder import Decoded

__all__ = ["CRF", "Chain", "Decoded", "RankOneChain", "Stream"]
