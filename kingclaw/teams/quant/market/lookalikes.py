"""Names of futures and indices, which look like US tickers. Several are real ones, such as TX and TMF."""

from kingclaw.errors import Ambiguous

_TAIFEX = (
    "TX TXF WTX FITX MTX MXF FIMTX TMF TXO TE EXF TF FXF "
    "台指 台指期 台指期貨 台股期貨 大台 大台指 小台 小台指 微台 微台指 電子期 金融期"
)
_CME = "ES MES NQ MNQ YM MYM RTY GC MGC"
_INDICES = {
    "^TWII": "TAIEX TWII TWSE TSE 大盤 台股 加權指數 台股指數 台灣加權指數",
    "^TWOII": "TPEX TWOII OTC 櫃買 櫃買指數",
    "^GSPC": "SPX GSPC INX",
    "^IXIC": "IXIC",
    "^NDX": "NDX",
    "^DJI": "DJI DJIA 道瓊",
    "^SOX": "SOX 費半",
    "^RUT": "RUT",
}
_UNSOURCED_INDICES = "VIX DXY HSI DAX FTSE KOSPI"

_NO_SOURCE = "which no source here has: give a price file with the symbol"
_ADVICE = {
    **{
        name: f"a Taiwanese future or option, {_NO_SOURCE} TAIFEX:{name}, or write ^TWII for the index"
        for name in _TAIFEX.split()
    },
    **{name: f"a futures contract, {_NO_SOURCE} {name}=F" for name in _CME.split()},
    **{name: f"an index: write {index}" for index, names in _INDICES.items() for name in names.split()},
    **{name: f"an index, {_NO_SOURCE} ^{name}" for name in _UNSOURCED_INDICES.split()},
}


def is_lookalike(symbol: str) -> bool:
    return symbol.replace("臺", "台") in _ADVICE


def refusal(symbol: str) -> Ambiguous:
    share = f". For a US share or fund of that name, write {symbol}.US" if symbol.isascii() else ""
    return Ambiguous(f"{symbol} is the name of {_ADVICE[symbol.replace('臺', '台')]}{share}")
