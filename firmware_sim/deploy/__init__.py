"""From a site and a subject to a working board: its files, its keys, and their copying."""
