"""Copy and creative concepts, for posts and ads."""
