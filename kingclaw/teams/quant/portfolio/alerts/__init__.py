"""Alerts that code checks: his price levels, stops, broken limits, and his holdings' news."""
