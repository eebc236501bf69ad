"""Our own teams. The core finds each by its entry point, as it would anyone's."""
