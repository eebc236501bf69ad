"""Skills in a task: what the role is told of them, and the two tools that come with them."""
