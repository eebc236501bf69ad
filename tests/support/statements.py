"""Brokers' files with made-up trades, in the brokers' own layouts, and the exchanges' lists of names."""
# ruff: noqa: E501

import json

from kingclaw.teams.quant.portfolio.statements.listings import LISTS, Listed
from tests.support.company import default_company

WORDS = default_company().words
LISTED = {
    "2330.TW": Listed("台積電", 600),
    "2317.TW": Listed("鴻海", 150),
    "2327.TW": Listed("國巨*", 200),
    "2603.TW": Listed("長榮", 180),
    "2618.TW": Listed("長榮航", 35),
    "0050.TW": Listed("元大台灣50", 110),
    "00878.TW": Listed("國泰永續高股息", 21),
    "006208.TW": Listed("富邦台50", 100),
    "6208.TWO": Listed("日揚", 55),
    "6488.TWO": Listed("環球晶", 420),
}

CATHAY = """根據您篩選的結果，總計有3筆資料，當前資料為1-3筆，看更多請至國泰證券app查詢
股名,日期,成交股數,淨收付金額,買賣別,成交價,成本,手續費,交易稅,融資金額/券擔保品,資自備款/券保證金,利息,稅款,券手續費/標借費,委託書號
台積電,2025/03/20,"1,000","617,893",現賣,620,"620,000",247,"1,860",0,0,0,0,0,a0003
環球晶,2025/03/14,30,"-12,620",現買,420.5,"12,615",5,0,0,0,0,0,0,a0002
台積電,2025/03/03,"2,000","-1,220,486",現買,610,"1,220,000",486,0,0,0,0,0,0,a0001
"""
SINOPAC = """交易總價金:,"78,400",客戶應付總額:,"78,511"
成交日,商品,交易別,數量,成交價,價金,手續費,交易稅,應付金額,應收金額,融資金額,保證金,利息,融券手續費,委託單號,幣別
2025/03/03,2327 國巨*,現買,70,200,14000,19,0,14019,0,0,0,0,0,Y0001,TWD
2025/03/04,00878 國泰永續高股息,現買,3000,21.5,64500,91,0,64591,0,0,0,0,0,Y0002,TWD
合計,,,3070,,78500,110,0,78610,0,,,,,,
"""
WITH_SUBTOTALS = """\
,成交日期,市場別,股票代號,股票名稱,交易種類,買賣別,交易類別,成交數量,成交價,價金,手續費,交易稅,應收付帳款,損益,交割日,幣別,,
,  2025/03/03,台股,="0050",元大台灣50,普通,買,現股,"1,000",110.00,"110,000",94,0,"-110,094",0,2025/03/05,台幣,買,X1
,  2025/03/03 小計,,,,,,,"1,000",110.00,"110,000",94,0,"-110,094",0,,,,
,  2025/03/04,台股,2317,鴻海,普通,賣,融券,"1,000",150.00,"150,000",128,450,"-135,000",0,2025/03/06,台幣,賣,X2
"""
IN_LOTS = """證券成交明細
帳號：0000-0000000

成交日期,股票,買賣,數量,單價,成交金額,手續費,交易稅
114/03/03,台積電(2330),買進,2,610,"1,220,000","1,738",0
114/03/04,台積電(2330),沖賣,300,615,"184,500",262,276
總　計,,,,,"1,404,500","2,000",276
"""
SUB_BROKERAGE = """商品代號,\t商品名稱,\t交易市場,\t庫存股數,\t幣別
NVDA,NVIDIA Corp,美國,2.500000,美金

交易日期,\t商品代號,\t商品名稱,\t交易市場,\t交易種類,\t交割幣別,\t實際交割幣別,\t股數,\t價格,\t匯率,\t成交金額,\t手續費,\t其他費用,\t應收/付(-)金額
2025/3/3,NVDA,NVIDIA Corp,美國,買進,美金,台幣,2.500000,120.0000,32.00,300.000000,0.25,0.00,-300.25
2025/4/2,NVDA,NVIDIA Corp,美國,一般除息,美金,台幣,2.500000,0.4000,30.00,1.000000,0.00,0.30,0.70
"""
SCHWAB = """"Transactions  for account Individual ...000 as of 05/20/2025"
"Date","Action","Symbol","Description","Quantity","Price","Fees & Comm","Amount"
"05/06/2025","Sell","AAPL","APPLE INC","4","$210.00","$0.02","$839.98"
"04/03/2025 as of 04/02/2025","Qualified Dividend","AAPL","APPLE INC","","","","$2.50"
"04/02/2025","NRA Tax Adj","AAPL","APPLE INC","","","","($0.75)"
"03/04/2025","Buy","AAPL","APPLE INC","10","$200.00","","-$2,000.00"
"03/03/2025","MoneyLink Transfer","","Tfr BANK","","","","$5,000.00"
"Transactions Total","","","","","","","$3,841.73"
"""
FIRSTRADE = """\
Symbol,Quantity,Price,Action,Description,TradeDate,SettledDate,Interest,Amount,Commission,Fee,CUSIP,RecordType
,0.00,,Other,Wire Funds Received,2025-03-03,2025-03-03,0.00,2000.00,0.00,0.00,,Financial
VOO,3,500.1234,BUY,VANGUARD S&P 500 ETF,2025-03-04,2025-03-05,0.00,-1500.37,0.00,0.00,922908363,Trade
VOO,-1,510,SELL,VANGUARD S&P 500 ETF,2025-03-10,2025-03-11,0.00,509.98,0.00,0.02,922908363,Trade
,0.00,,Interest,INTEREST ON CREDIT BALANCE,2025-03-17,2025-03-17,0.00,0.11,0.00,0.00,,Financial
"""
INTERACTIVE_BROKERS = """Statement,Header,Field Name,Field Value
Statement,Data,Title,Activity Statement
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,C. Price,Proceeds,Comm/Fee,Basis,Code
Trades,Data,Order,Stocks,USD,BRK B,"2025-03-03, 10:30:00",10,500,501,-5000,-1,5001,O
Trades,Data,Order,Stocks,USD,BRK B,"2025-03-05, 11:00:00",-4,510,509,2040,-1.05,-2000.4,C
Trades,SubTotal,,Stocks,USD,BRK B,,6,,,-2960,-2.05,3000.6,
Dividends,Header,Currency,Date,Description,Amount
Dividends,Data,USD,2025-03-16,KO Cash Dividend,2.5
"""
HOLDINGS = """庫存日期：2025/03/31
下單,市場,股票代號,股票名稱,交易類別,昨日庫存,今日買進成交數量,合計庫存數量,可下單數量,成本金額,成本均價,現價,市值,幣別
,台股,50,元大台灣50,現股,"1,000",0,"1,000","1,000","100,085",100.09,110,"110,000",台幣
,台股,6488,環球晶,現股,0,50,50,50,"20,017",400.34,420,"21,000",台幣
,,,[TWD台幣]總計：,,,,,,"120,102",,,"131,000",
"""


def serve_lists(sources):
    keys = {"TW": ("Code", "Name", "ClosingPrice"), "TWO": ("SecuritiesCompanyCode", "CompanyName", "Close")}
    for suffix, url in LISTS.items():
        records = [
            dict(zip(keys[suffix], (symbol.partition(".")[0], each.name, f"{each.close:,.2f}"), strict=True))
            for symbol, each in LISTED.items()
            if symbol.endswith(f".{suffix}")
        ]
        sources.set_page(url.removeprefix("https://"), json.dumps(records), "application/json")
