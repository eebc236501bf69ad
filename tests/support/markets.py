"""Yahoo Finance, TWSE, TPEx, Binance and Coinbase at the HTTP boundary, behind KINGCLAW_SOURCES_URL.

Every source serves the bars given to `set_bars`, unfinished ones included, and knows no other symbol.
`set_official` gives the exchange other bars than Yahoo, and `list_action` puts a row in its lists.
`set_quote` is a trade, which TWSE's MIS and the others' latest prices then show.
"""

import json
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from aiohttp import web

from kingclaw.teams.quant.market.instruments import resolve
from kingclaw.teams.quant.market.prices import read_prices
from tests.support import taiwan
from tests.support.loopback import loopback

HOSTS = {
    "query2.finance.yahoo.com": "yahoo",
    "www.twse.com.tw": "twse",
    "www.tpex.org.tw": "tpex",
    "mis.twse.com.tw": "mis",
    "data-api.binance.vision": "binance",
    "api.exchange.coinbase.com": "coinbase",
}
# What the exchanges serve here, by the last part of the path.
PRICE_REPORTS = {"STOCK_DAY", "MI_5MINS_HIST", "holidaySchedule", "tradingStock", "inx", *taiwan.LISTS}
_NO_CHART = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
# (status, body) by source and name, for `fail`.
ERRORS = {
    "yahoo": {
        "unknown": (404, {"chart": {"result": None, "error": _NO_CHART}}),
        "rate_limit": (429, "Too Many Requests\r\n"),
        "down": (200, "<html><h1>Will be right back...</h1></html>"),
    },
    "twse": {
        "unknown": (200, taiwan.NO_DATA),
        "rate_limit": (307, "<html>FOR SECURITY REASONS, THIS PAGE CAN NOT BE ACCESSED.</html>"),
        "down": (503, "<html>Service Unavailable</html>"),
        "bad_date": (200, {"stat": "查詢日期小於99年1月4日，請重新查詢!", "total": 0}),
    },
    "mis": {
        "down": (503, "<html>Service Unavailable</html>"),
        "refused": (200, {"rtcode": "9999", "rtmessage": "參數不足"}),
    },
    "tpex": {"down": (503, "<html>Service Unavailable</html>")},
    "binance": {
        "unknown": (400, {"code": -1121, "msg": "Invalid symbol."}),
        "rate_limit": (429, {"code": -1003, "msg": "Too many requests."}),
        "banned": (418, {"code": -1003, "msg": "Way too much request weight used; IP banned."}),
        "region": (451, {"code": 0, "msg": "Service unavailable from a restricted location"}),
        "down": (503, "Service Unavailable."),
    },
    "coinbase": {
        "unknown": (404, {"message": "NotFound"}),
        "rate_limit": (429, {"message": "Public rate limit exceeded"}),
        "too_wide": (400, {"message": "Count of aggregations requested exceeds 300"}),
        "down": (500, {"message": "Internal server error"}),
    },
}


class Request(NamedTuple):
    source: str
    path: str
    query: dict


class Hurried:
    """Manners that note each turn instead of waiting for it, and cache in memory."""

    def __init__(self):
        self.turns, self._cache = [], {}
        self.kept = {}  # for how many seconds, by key

    async def wait_turn(self, source, gap):
        self.turns.append((source, gap))

    async def cached(self, key, seconds, fetch):
        if key not in self._cache:
            self._cache[key] = await fetch()
            self.kept[key] = seconds
        return self._cache[key]


def daily_csv(end, count=300, weekends=False):
    """`count` gently rising bars through `end`. A day's prices do not depend on `end`."""
    days = (end - timedelta(back) for back in range(count * 2 + 7))
    days = [day for day in days if weekends or day.weekday() < 5][:count]
    closes = {day: 100 + (day - date(1990, 1, 1)).days / 4 + day.day % 7 for day in days}
    rows = [f"{day},{c - 1},{c + 2},{c - 2},{c},1000\n" for day, c in sorted(closes.items())]
    return f"Date,Open,High,Low,Close,Volume\n{''.join(rows)}".encode()


def _seconds(day, clock=time.min, zone=UTC):
    return int(datetime.combine(day, clock, zone).timestamp())


class FakeMarkets:
    url: str

    def __init__(self):
        self.requests = []
        self.edit = {}  # by source: a function that changes each good reply in place
        self.holidays = set()
        self._prices = {}
        self._official = {}
        self._listed = []
        self._names = {}
        self._failures = {}
        self.quotes = {}
        self.frozen = None  # the quotes that MIS is stuck at

    def set_bars(self, symbol, csv_bytes, name=None):
        symbol = resolve(symbol).symbol
        self._prices[symbol] = read_prices(csv_bytes, symbol)
        self._names[symbol] = name or self._names.get(symbol, f"{symbol} Inc.")

    def set_quote(self, symbol, price, at=None, *, name=None, **fields):
        """The day's low and high follow from the trades. `fields` replace those of MIS's row."""
        instrument = resolve(symbol)
        at = (at or datetime.now(UTC)).astimezone(ZoneInfo(instrument.timezone))
        old = self.quotes.get(instrument.symbol) or taiwan.Trade(price, at, price, price, price, {})
        low, high, before = (
            (old.low, old.high, old.before) if old.at.date() == at.date() else (price, price, old.price)
        )
        self.quotes[instrument.symbol] = taiwan.Trade(
            price, at, min(low, price), max(high, price), before, fields
        )
        if name:
            self._names[instrument.symbol] = name

    def set_official(self, symbol, csv_bytes):
        self._official[symbol] = read_prices(csv_bytes, symbol)

    def list_action(self, symbol, day, kind, close, reference):
        self._listed.append(taiwan.Listed(symbol, day, kind, close, reference))

    def fail(self, source, error="down", report=None):
        """From now on, answer with a name in ERRORS, or a (status, body). None ends the failure."""
        self._failures[report or source] = ERRORS[source][error] if isinstance(error, str) else error

    def to(self, source):
        return [request for request in self.requests if request.source == source]

    def _mis(self, path, query):
        return 200, taiwan.mis(query["ex_ch"].split("|"), self.frozen or self.quotes, self._names)

    def _yahoo_latest(self, ticker):
        if not (trade := self.quotes.get(ticker) or self.quotes.get(f"{ticker}.US")):
            return ERRORS["yahoo"]["unknown"]
        figures = {
            "Time": int(trade.at.timestamp()),
            "Price": trade.price,
            "DayLow": trade.low,
            "DayHigh": trade.high,
        }
        meta = {
            f"regularMarket{name}": float(each) if name != "Time" else each for name, each in figures.items()
        }
        return 200, {"chart": {"result": [{"meta": {"symbol": ticker, **meta}}], "error": None}}

    def _yahoo(self, path, query):
        ticker = path.removeprefix("v8/finance/chart/")
        if query.get("range") == "1d":
            return self._yahoo_latest(ticker)
        if not (symbol := next((s for s in self._prices if s.removesuffix(".US") == ticker), None)):
            return ERRORS["yahoo"]["unknown"]
        prices, instrument = self._prices[symbol], resolve(symbol)
        in_taiwan = instrument.market == "taiwan"
        opens = time(9, 0 if in_taiwan else 30), ZoneInfo(instrument.timezone)
        days = dict.fromkeys(prices.dropped_days) | {bar.day: bar for bar in prices.bars}
        rows = {
            _seconds(day, *opens): days[day]
            for day in sorted(days)
            if _seconds(day, *opens) >= int(query["period1"]) and _seconds(day) <= int(query["period2"])
        }
        meta = {
            "currency": instrument.currency,
            "symbol": ticker,
            "exchangeName": "TWO" if ".TWO" in ticker else "TAI" if in_taiwan else "NMS",
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": instrument.timezone,
            "longName": self._names[symbol],
            "dataGranularity": "1d",
        }
        result = {"meta": meta, "indicators": {"quote": [{}], "adjclose": [{}]}}
        if rows:
            names = ("open", "high", "low", "close", "volume")
            quote = {name: [bar and getattr(bar, name) for bar in rows.values()] for name in names}
            adjusted = [bar and bar.close * prices.factors.get(bar.time, 1) for bar in rows.values()]
            indicators = {"quote": [quote], "adjclose": [{"adjclose": adjusted}]}
            result |= {"timestamp": list(rows), "indicators": indicators}
        return 200, {"chart": {"result": [result], "error": None}}

    def _month(self, symbol, query):
        """The symbol's name, the month, and the exchange's bars in it."""
        month = date.fromisoformat(query["date"].replace("/", ""))
        prices = self._official.get(symbol) or self._prices.get(symbol)
        bars = [bar for bar in prices.bars if bar.time.startswith(f"{month:%Y-%m}")] if prices else []
        return self._names.get(symbol, ""), month, bars

    def _twse(self, path, query):
        if (name := path.rpartition("/")[2]) in taiwan.LISTS:
            return 200, taiwan.action_list(name, query, self._listed)
        if name == "holidaySchedule":
            return 200, taiwan.holidays(int(query["date"][:4]), self.holidays)
        if query["date"] < "2010":
            return ERRORS["twse"]["bad_date"]
        if name == "MI_5MINS_HIST":
            return 200, taiwan.twse_index(*self._month("^TWII", query)[1:])
        return 200, taiwan.twse_month(query["stockNo"], *self._month(f"{query['stockNo']}.TW", query))

    def _tpex(self, path, query):
        if (name := path.rpartition("/")[2]) in taiwan.LISTS:
            return 200, taiwan.action_list(name, query, self._listed)
        if name == "inx":
            return 200, taiwan.tpex_index(*self._month("^TWOII", query)[1:])
        return 200, taiwan.tpex_month(query["code"], *self._month(f"{query['code']}.TWO", query))

    def _binance(self, path, query):
        if path == "api/v3/ticker/price":
            trade = next((t for s, t in self.quotes.items() if s.replace("-", "") == query["symbol"]), None)
            return (200, {**query, "price": f"{trade.price:.8f}"}) if trade else ERRORS["binance"]["unknown"]
        if not (symbol := next((s for s in self._prices if s.replace("-", "") == query["symbol"]), None)):
            return ERRORS["binance"]["unknown"]
        if path == "api/v3/exchangeInfo":
            base, quote = symbol.split("-")
            pair = {"symbol": base + quote, "status": "TRADING", "baseAsset": base, "quoteAsset": quote}
            return 200, {"timezone": "UTC", "symbols": [pair]}
        candles = [
            [
                start,
                *(f"{value:.8f}" for value in (bar.open, bar.high, bar.low, bar.close, bar.volume)),
                *(start + 86_399_999, "1.0", 1, "1.0", "1.0", "0"),
            ]
            for bar in self._prices[symbol].bars
            if int(query["startTime"]) <= (start := _seconds(bar.day) * 1000) <= int(query["endTime"])
        ]
        return 200, candles[: min(int(query.get("limit", 500)), 1000)]

    def _coinbase(self, path, query):
        if path.endswith("/ticker") and (trade := self.quotes.get(path.split("/")[1])):
            return 200, {"trade_id": 1, "price": str(trade.price), "time": trade.at.isoformat()}
        if (symbol := path.split("/")[1]) not in self._prices:
            return ERRORS["coinbase"]["unknown"]
        if not path.endswith("/candles"):
            base, quote = symbol.split("-")
            return 200, {"id": symbol, "base_currency": base, "quote_currency": quote, "status": "online"}
        start, end = (datetime.fromisoformat(query[name]).date() for name in ("start", "end"))
        if (end - start).days > 300:
            return ERRORS["coinbase"]["too_wide"]
        bars = [bar for bar in reversed(self._prices[symbol].bars) if start <= bar.day <= end]
        return 200, [[_seconds(b.day), b.low, b.high, b.open, b.close, b.volume] for b in bars]

    async def _answer(self, http):
        source, path = HOSTS.get(http.match_info["host"]), http.match_info["path"]
        report = path.rpartition("/")[2]
        if not source or (source in ("twse", "tpex") and report not in PRICE_REPORTS):
            raise web.HTTPNotFound
        self.requests.append(Request(source, path, dict(http.query)))
        failure = self._failures.get(report) or self._failures.get(source)
        status, body = failure or getattr(self, f"_{source}")(path, http.query)
        if isinstance(body, str):
            return web.Response(status=status, text=body, content_type="text/html")
        if source in self.edit and (status, body) not in ERRORS[source].values():
            self.edit[source](body)
        return web.Response(status=status, text=json.dumps(body), content_type="application/json")

    def routes(self):
        """For a server that also plays other sites: add these after its own."""
        return [web.get("/{host}/{path:.*}", self._answer)]

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.add_routes(self.routes())
        async with loopback(app, handler_cancellation=True) as url:
            self.url = url
            yield self
