"""Small ad exports."""

from datetime import date, timedelta

JUNE = date(2024, 6, 1)


def meta(*rows, extra=""):
    """A row is (first, last, campaign, spend, impressions, clicks, purchases, value), in days of June."""
    header = (
        "Reporting starts,Reporting ends,Campaign name,Amount spent (TWD),Impressions,Link clicks,"
        f"Purchases,Purchases conversion value{extra}"
    )
    lines = [",".join(map(str, (day(first), day(last), *rest))) for first, last, *rest in rows]
    return "\n".join([header, *lines, ""]).encode()


def day(number):
    return number if isinstance(number, date) else JUNE + timedelta(number - 1)


def daily(first, last, campaign="Tea", figures=(1000, 20000, 200, 5, 4000)):
    days = (day(first) + timedelta(n) for n in range((day(last) - day(first)).days + 1))
    return [(each, each, campaign, *figures) for each in days]
