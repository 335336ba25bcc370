"""The live host: a site's folder, what comes in, what is stored, and what goes out."""
