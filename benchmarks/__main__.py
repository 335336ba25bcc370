"""Every figure of docs/speed.md."""

from benchmarks import chains, engine

chains.main()
engine.main()
