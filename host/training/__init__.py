"""From labelled recordings to models, and how good those are."""
