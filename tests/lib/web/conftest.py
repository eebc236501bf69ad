from tests.support.inquiries import inquire, throttle  # noqa: F401
