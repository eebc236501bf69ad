"""Where prices and the exchanges' reports come from."""
