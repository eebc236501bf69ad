"""His real money: what he holds, his limits, order tickets and alerts."""
