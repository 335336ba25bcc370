"""The two SQLite files of a site: the record of what came in, and the labels made from it."""
