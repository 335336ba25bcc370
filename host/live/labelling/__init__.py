"""The process that follows the record and labels it, apart from the one that takes input."""
