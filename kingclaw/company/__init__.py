"""Company files: the packaged defaults, overlaid by name with those in the home folder."""
