"""The HTTP routes that a live host adds to the page's: for phones, and for operators."""
