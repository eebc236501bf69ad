"""The forms in which TWSE and TPEx give months of prices, corporate actions and holidays."""

from datetime import date, datetime
from typing import NamedTuple

NO_DATA = {"stat": "很抱歉，沒有符合條件的資料!", "total": 0}
_RESUMING = "恢復買賣日期 股票代號 名稱 停止買賣前收盤價格 恢復買賣參考價 漲停價格 跌停價格 開盤競價基準"
_TPEX_SPLITS = (
    "恢復買賣日期 證券代號 證券名稱 最後交易日之收盤價格 恢復買賣開始參考價 漲停價格 跌停價格 開始交易基準價"
)
# By the last part of the path: whose actions it lists, how it writes a day after the year, and its columns.
LISTS = {
    "TWT49U": (
        ("TW", "dividend"),
        "年%m月%d日",
        "資料日期 股票代號 股票名稱 除權息前收盤價 除權息參考價 權值+息值 權/息 漲停價格 跌停價格",
    ),
    "TWTAUU": (("TW", "capital_reduction"), "/%m/%d", f"{_RESUMING} 除權參考價 減資原因 詳細資料"),
    "TWTB8U": (("TW", "split"), "/%m/%d", f"{_RESUMING} 詳細資料"),
    "TWTCAU": (
        ("TW", "fund split", "fund reverse split"),
        "/%m/%d",
        _RESUMING.replace("股票代號 名稱", "ETF代號 名稱 分割(反分割)"),
    ),
    "exDailyQ": (
        ("TWO", "dividend"),
        "/%m/%d",
        "除權息日期 代號 名稱 除權息前收盤價 除權息參考價 權值 息值 權值+息值 權/息 漲停價 跌停價",
    ),
    "revivt": (
        ("TWO", "capital_reduction"),
        "%m%d",
        "恢復買賣日期 股票代號 名稱 最後交易日之收盤價格 減資恢復買賣開始日參考價格 漲停價格 除權參考價",
    ),
    "pvChgRslt": (("TWO", "split"), "%m%d", _TPEX_SPLITS),
    "etfSplitRslt": (("TWO", "fund split"), "%m%d", _TPEX_SPLITS),
    "etfRvsRslt": (("TWO", "fund reverse split"), "%m%d", _TPEX_SPLITS),
}
_SINCE = {"TWT49U": ("20030505", "92年5月5日"), "TWTAUU": ("20110101", "100年1月1日")}


class Listed(NamedTuple):
    symbol: str
    day: date
    kind: str
    close: float
    reference: float

    @property
    def sort(self):
        if self.kind == "split" and self.symbol.startswith("00"):
            return "fund split" if self.reference < self.close else "fund reverse split"
        return self.kind


def _roc(day, rest="/%m/%d"):
    return f"{day.year - 1911}{day.strftime(rest)}"


def _prices(bar):
    return [f"{price:,.2f}" for price in (bar.open, bar.high, bar.low, bar.close)]


def _tpex(fields, rows, **top):
    table = {"title": "", "totalCount": len(rows), "fields": fields, "data": rows, "summary": [], "notes": []}
    return {"tables": [table], **top, "stat": "ok"}


def action_list(name, query, listed):
    (suffix, *sorts), day_format, fields = LISTS[name]
    start, end = (query[key].replace("/", "") for key in ("startDate", "endDate"))
    if name in _SINCE and start < _SINCE[name][0]:
        return {"stat": f"查詢開始日期小於{_SINCE[name][1]}，請重新查詢!"}
    rows = []
    for each in listed:
        code, _, board = each.symbol.partition(".")
        if board == suffix and each.sort in sorts and start <= f"{each.day:%Y%m%d}" <= end:
            row = [_roc(each.day, day_format), code, "某公司  ", *["分割"] * (name == "TWTCAU")]
            row += [f"{each.close:,.2f}", f"{each.reference:,.2f}"]
            rows.append(row + ["--" if suffix == "TW" else "0.00"] * (len(fields.split()) - len(row)))
    if suffix == "TWO":
        return _tpex(fields.split(), rows, date=f"{start}~{end}")
    return {"stat": "OK", "fields": fields.split(), "data": rows} if rows or name == "TWTB8U" else NO_DATA


def holidays(year, days):
    """It also names a day that does trade."""
    rows = [[f"{year}-01-01", "中華民國開國紀念日", "依規定放假1日。"]]
    rows += [[f"{year}-01-02", "國曆新年開始交易日", "國曆新年開始交易。"]]
    rows += [[str(day), "市場無交易，僅辦理結算交割作業", ""] for day in sorted(days) if day.year == year]
    rows = rows if year > 2016 else []
    return {"stat": "ok", "date": f"{year}0101", "fields": ["日期", "名稱", "說明"], "data": rows}


def twse_month(code, name, month, bars):
    rows = [
        [_roc(b.day), f"{b.volume:,.0f}", f"{b.volume * b.close:,.0f}", *_prices(b), "X0.00", "1,234", ""]
        for b in bars
    ]
    fields = "日期,成交股數,成交金額,開盤價,最高價,最低價,收盤價,漲跌價差,成交筆數,註記"
    title = f"{_roc(month, '年%m月')} {code} {name:16} 各日成交資訊"
    reply = {"stat": "OK", "date": f"{month:%Y%m%d}", "title": title, "fields": fields.split(",")}
    return reply | {"data": rows, "total": len(rows)} if rows else NO_DATA


def twse_index(month, bars):
    rows = [[_roc(bar.day), *_prices(bar)] for bar in bars]
    fields = ["日期", "開盤指數", "最高指數", "最低指數", "收盤指數"]
    title = f"{_roc(month, '年%m月')} 發行量加權股價指數歷史資料"
    return {"stat": "OK", "title": title, "fields": fields, "data": rows} if rows else NO_DATA


def tpex_month(code, name, month, bars):
    rows = [[_roc(b.day), f"{b.volume / 1000:,.0f}", "1,234", *_prices(b), "0.10", "12"] for b in bars]
    lots = "成交張數" if month.year >= 2025 else "成交仟股"
    fields = ["日 期", lots, "成交仟元", "開盤", "最高", "最低", "收盤", "漲跌", "筆數"]
    return _tpex(fields, rows, date=f"{month:%Y%m%d}", code=code, name=name)


def tpex_index(month, bars):
    rows = [[f"{bar.day:%Y/%m/%d}", *_prices(bar), "0.10"] for bar in bars]
    return _tpex(["日期", "開市", "最高", "最低", "收市", "漲/跌"], rows, date=f"{month:%Y%m%d}")


class Trade(NamedTuple):
    price: float
    at: datetime
    low: float
    high: float
    before: float  # the close of the day before
    fields: dict


def mis(channels, trades, names):
    """A row for each channel, in order. One that is unknown, or on the other board, gets an empty shell."""
    rows = []
    for channel in channels:
        board, _, code = channel.removesuffix(".tw").partition("_")
        symbol = "^TWII" if code == "t00" else f"{code}.{'TWO' if board == 'otc' else 'TW'}"
        if not (trade := trades.get(symbol)):
            rows.append({"tv": "-", "s": "-", "c": "", "z": "-"})
            continue
        prices = {"z": trade.price, "pz": trade.price, "l": trade.low, "h": trade.high, "y": trade.before}
        row = {"c": code, "ch": f"{code}.tw", "ex": board, "n": names.get(symbol, ""), "ts": "0", "ip": "0"}
        row |= {
            "d": f"{trade.at:%Y%m%d}",
            "t": f"{trade.at:%H:%M:%S}",
            "tlong": f"{trade.at.timestamp():.0f}000",
        }
        row |= {"b": f"{trade.price:.4f}_", "a": f"{trade.price + 1:.4f}_"}
        rows.append(row | {name: f"{price:.4f}" for name, price in prices.items()} | trade.fields)
    return {"msgArray": rows, "referer": "", "userDelay": 5000, "rtcode": "0000", "rtmessage": "OK"}
