"""Every request to a site that is not a model or Discord, behind one guarded fetch."""
