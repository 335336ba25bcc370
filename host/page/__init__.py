"""What viewers get of a site or a recording: the page, the API behind it, and their server."""
