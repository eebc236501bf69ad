"""Discord's refusals, under their documented codes."""

CODES = {
    10003: (404, "Unknown Channel"),
    10004: (404, "Unknown Guild"),
    10007: (404, "Unknown Member"),
    10008: (404, "Unknown Message"),
    10013: (404, "Unknown User"),
    10015: (404, "Unknown Webhook"),
    10062: (404, "Unknown interaction"),
    40005: (413, "Request entity too large"),
    40060: (400, "Interaction has already been acknowledged."),
    50001: (403, "Missing Access"),
    50005: (403, "Cannot edit a message authored by another user"),
    50006: (400, "Cannot send an empty message"),
    50007: (403, "Cannot send messages to this user"),
    50008: (400, "Cannot send messages in a non-text channel"),
    50013: (403, "Missing Permissions"),
    50027: (401, "Invalid Webhook Token"),
    50035: (400, "Invalid Form Body"),
    160002: (403, "Cannot reply without permission to read message history"),
}


class Refusal(Exception):
    def __init__(self, code, detail="", *, status=None):
        self.code = code
        self.status, self.text = (status, detail) if status else CODES[code]
        if detail and not status:
            self.text += f": {detail}"
        self.request = ""

    def __repr__(self):
        return f"<{self.request}: {self.status} {self.code} {self.text}>"


def require(condition, detail):
    if not condition:
        raise Refusal(50035, detail)


def find(things, key, code):
    if key not in things:
        raise Refusal(code)
    return things[key]
