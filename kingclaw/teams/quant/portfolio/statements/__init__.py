"""How entries reach the ledger from a broker's statement, or from what he says in chat."""
