"""The HTTP side of a host: routes for phones, and routes for viewers behind their token."""
