"""Linear-chain conditional random fields on plain arrays."""

from host.chain.bank import Decoded
from host.chain.crf import CRF, Chain, RankOneChain, Stream

__all__ = ["CRF", "Chain", "Decoded", "RankOneChain", "Stream"]
