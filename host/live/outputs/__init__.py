"""Where a host tells of teams and events, other than over HTTP."""
