"""Every figure of docs/speed.md."""

from benchmarks import chains, engine, features

chains.main()
engine.main()
features.main()
