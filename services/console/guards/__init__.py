"""What stands before every page: the socket, the sign-in, and the checks on each request."""

from services.console.guards.forgery import FORGERY_FIELD, forgery_token
from services.console.guards.gate import MAX_BODY_BYTES, SIGN_IN
from services.console.guards.server import serving

__all__ = ["FORGERY_FIELD", "MAX_BODY_BYTES", "SIGN_IN", "forgery_token", "serving"]
