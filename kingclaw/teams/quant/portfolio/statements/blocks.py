"""Finds the lists in a broker's file. One file may hold several, each under a header of its own."""

import re
import unicodedata
from typing import Literal, NamedTuple

from kingclaw.lib.tables import Row, Table, candidates, heading

Kind = Literal["trades", "holdings"]
Unit = Literal["shares", "lots"]

_SHARED = {
    "symbol": "股票代號 股票代碼 證券代號 證券代碼 商品代號 商品代碼 標的代號 標的代碼 代號 代碼 股號 "
    "symbol ticker stockcode stockid | code",
    "name": "股票名稱 證券名稱 商品名稱 股名 名稱 商品 股票 標的 證券 標的名稱 代號名稱 股票代號名稱 "
    "name stock security | description 說明",
    "currency": "交易幣別 商品幣別 計價幣別 幣別 currency currencyprimary | 交割幣別",
    "market": "市場別 市場 交易市場 market",
    "credit": "交易類別 庫存類別 庫存種類 庫存別 委託別 信用別 類別 種類 | 交易別",
}
_VOCABULARIES: dict[Kind, dict[str, str]] = {
    "trades": _SHARED
    | {
        "day": "成交日期 成交日 交易日期 交易日 tradedate | 日期 date datetime rundate activitydate "
        "| 成交時間 委託日期 time",
        "clock": "成交時間 時間 time",
        "side": "買賣別 買賣 買進賣出 side buysell action | 交易別 cd transactiontype transcode "
        "| 交易種類 | 交易類別 交易類型 類別 動作 type",
        "quantity": "成交股數 成交股數單位數 | 股數 shares | 成交數量 成交量 成交張數 "
        "| 數量 張數 quantity qty lots",
        "price": "成交價 成交價格 成交單價 成交均價 tprice tradeprice | 單價 價格 均價 股價 price",
        "gross": "成交金額 成交價金 價金 proceeds grossamount | 成本 金額 amount",
        "net": "淨收付金額 淨收付 淨收付款 原幣淨收付 應收付金額 應收付帳款 應收付 客戶淨收付 淨額 "
        "netamount netcash | 交割金額 total",
        "payable": "應付金額 客戶應付",
        "receivable": "應收金額 客戶應收",
        "settled_in": "實際交割幣別 | 交割幣別",
        "rate": "匯率 成交匯率",
        "status": "狀態 委託狀態 status",
        "level": "datadiscriminator",
        "asset": "assetcategory",
    },
    "holdings": _SHARED
    | {
        "quantity": "合計庫存數量 即時庫存 今日餘額 今日庫存 | 庫存股數 持有股數 股數 shares "
        "| 庫存數量 持有數量 庫存餘額 庫存張數 持有張數 庫存 持股 數量 張數 quantity qty lots position",
        "average": "成本均價 平均成本 成本價 買進均價 買入均價 每股成本 單位成本 averagecost avgcost "
        "averageprice avgprice averagecostbasis costprice costpershare unitcost purchaseprice "
        "| 成交均價 均價",
        "total_cost": "成本金額 總成本 付出成本 投資成本 持有成本 庫存成本 totalcost costbasis "
        "costbasistotal",
        "cost": "成本 cost",
        "price": "現價 市價 收盤價 參考價 lastprice currentprice closeprice | price",
        "value": "市值 庫存市值 股票市值 參考市值 現值 marketvalue mktval currentvalue | value",
        "level": "datadiscriminator",
        "asset": "assetcategory",
    },
}
# A row may have several of each, which add up.
_FEES = {"手續費", "原幣手續費", "其他費用", "融券手續費", "券手續費標借費", "標借費", "利息", "融資券利息"}
_FEES |= {"fee", "fees", "commission", "commissions", "feescomm", "commfee", "ibcommission"}
_TAXES = {"交易稅", "證交稅", "證券交易稅", "證所稅", "稅款", "稅", "稅金", "稅額", "tax", "taxes"}
_KNOWN = {word for each in _VOCABULARIES.values() for words in each.values() for word in words.split()}
_NEEDED: dict[Kind, list[set[str]]] = {
    "trades": [{"symbol", "name"}, {"quantity"}, {"price"}, {"side", "day"}],
    "holdings": [{"symbol", "name"}, {"quantity"}, {"average", "total_cost", "cost"}],
}


class Block(NamedTuple):
    """With no `kind` it is some other list, such as of bonds or deposits."""

    kind: Kind | None
    header: Row
    columns: dict[str, list[int]]
    rows: list[Row]

    @property
    def unit(self) -> Unit | None:
        """What the heading of the quantities says, if anything."""
        text = unicodedata.normalize("NFKC", self.header[self.columns["quantity"][0]]).casefold()
        lots, shares = re.search(r"張|lots|[千仟]股", text), re.search(r"(?<![持千仟])股|shares", text)
        return None if bool(lots) == bool(shares) else "lots" if lots else "shares"

    @property
    def is_month_first(self) -> bool:
        """Schwab's, Firstrade's and Fidelity's own headings."""
        return bool({"feescomm", "recordtype", "rundate", "賬戶類別"} & {*map(heading, self.header.cells)})

    @property
    def is_of_sections(self) -> bool:
        """Interactive Brokers begins each row with its section, and with Header, Data or Total."""
        return self.header[1] == "Header"


def find_blocks(table: Table) -> list[Block]:
    """What is above the first header is left out."""
    blocks: list[Block] = []
    for row in table.rows:
        if _is_header(row):
            blocks.append(_block(row))
        elif blocks:
            blocks[-1].rows.append(row)
    return blocks


def lacking(block: Block) -> list[str]:
    """What keeps it from being the kind of list that it is nearest to."""
    headings = [*map(heading, block.header.cells)]
    kind: Kind = "trades" if "side" in candidates(headings, _VOCABULARIES["trades"]) else "holdings"
    return _gaps(kind, candidates(headings, _VOCABULARIES[kind]))


def _is_header(row: Row) -> bool:
    if row[1] == "Header":
        return True
    has_figures = any(re.fullmatch(r"[-+$\d.,/: ]*\d", cell) for cell in row.cells)
    return not has_figures and sum(heading(cell) in _KNOWN for cell in row.cells) >= 2


def _block(header: Row) -> Block:
    headings = [*map(heading, header.cells)]
    found = {kind: candidates(headings, vocabulary) for kind, vocabulary in _VOCABULARIES.items()}
    fitting = [kind for kind, columns in found.items() if not _gaps(kind, columns)]
    if not fitting:
        return Block(None, header, {}, [])
    # A list of holdings may have a date, a price and a 類別 too, but it says what they are worth.
    is_held = "holdings" in fitting and ("value" in found["holdings"] or "side" not in found["trades"])
    kind: Kind = "holdings" if is_held else fitting[0]
    charges = {
        "fees": [at for at, name in enumerate(headings) if name in _FEES],
        "taxes": [at for at, name in enumerate(headings) if name in _TAXES],
    }
    return Block(kind, header, found[kind] | charges, [])


def _gaps(kind: Kind, columns: dict[str, list[int]]) -> list[str]:
    return [max(either) for either in _NEEDED[kind] if not either & columns.keys()]
