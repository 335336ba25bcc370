"""The page on which a coordinator watches a site, or goes over a recording."""
