"""The one table of what vendors call their columns. Case and punctuation do not matter."""

import re

from hpfin.io import Names

NAMES = Names(
    {
        "date": """date trade_date trading_date trade_day trading_day trad_dt dly_cal_dt caldt
            datadate price_date session_date business_date as_of_date date1 datetime timestamp
            open_time time_open window_start ts_event begins_at gmt_time local_time dtyyyymmdd
            dates day dt trddt 交易日期 日期 交易日 交易时间 日期时间 datum fecha
            trade_dt exchange_date 日付""",
        "time": "time 时间 時間",
        "symbol": """permno symbol ticker ts_code tckr_symb ticker_symbol stock_code stock_symbol
            sec_code security_code order_book_id wind_code s_info_windcode stkcd code ric
            instrument sym tic symbols tickers sc_code stock_id security_id secid sid asset stock
            security pair 股票代码 证券代码 基金代码 代码
            股票代號 證券代號 isin cusip gvkey 銘柄コード
            stock_name name
            company 股票名称 证券简称 名称""",
        "open": """open open_price opening_price price_open px_open openprc dly_open prcod opn_pric
            opnprc s_dq_open opening 开盘价 开盘 今开 開盤價 開盤 eröffnung ouverture
            apertura 始値""",
        "high": """high high_price highest_price price_high px_high askhi dly_high prchd hgh_pric
            hiprc s_dq_high highest max 最高价 最高 最高價 hoch plus_haut máximo
            high_1 高値""",
        "low": """low low_price lowest_price price_low px_low bidlo dly_low prcld lw_pric loprc
            s_dq_low lowest min 最低价 最低 最低價 tief plus_bas mínimo low_1 安値""",
        "close": """close close_price closing_price price_close close_last px_last dly_prc prc
            dly_close prccd cls_pric clsprc s_dq_close closing px_close 收盘价 收盘 收盤價 收盤
            schluss schlusskurs clôture cierre last last_price price 最新价
            zuletzt dernier último trdprc_1 prccm 終値""",
        "volume": """volume tickvol vol dly_vol px_volume
            cshtrd tottrdqty ttl_trd_qnty ttl_tradg_vol
            total_traded_quantity shares_traded no_of_shares dnshrtrd s_dq_volume trading_volume
            tick_volume 成交量 成交股數 volumen acvol_uns 出来高""",
        "adj_close": """adj_close adjusted_close close_adj close_adjusted adj_close_price adjusted
            adjusted_closing_price adjustment_close adj_price s_dq_adjclose close_hfq close_qfq
            复权收盘价 后复权收盘价 收盘价后复权 后复权价
            前复权收盘价 收盘价前复权 前复权价""",
        "adj_open": "adj_open adjusted_open open_adj",
        "adj_high": "adj_high adjusted_high high_adj",
        "adj_low": "adj_low adjusted_low low_adj",
        # A bare "factor" is left out: qlib's prices already include theirs.
        "adj_factor": """adj_factor adjustment_factor adjust_factor s_dq_adjfactor 复权因子
            后复权因子""",
        "adj_divisor": "cfacpr dly_cum_fac_pr ajexdi",
        "return": "ret dly_ret",
        "delisting_return": "dlret",
        "delisting_flag": "dly_del_flg",
        "series": "series scty_srs",
    }
)

CRSP_HEADERS = frozenset({"permno", "prc", "dlyprc"})
"""One of these marks a CRSP table, whose prices may be negative and whose returns are total."""

INITIALS = {
    "T": "symbol",
    "t": "date",
    "o": "open",
    "h": "high",
    "l": "low",
    "c": "close",
    "v": "volume",
}
"""Taken only in this case and with all four prices present, since capitals are tickers."""

FIELD_WORDS = re.compile(r"open|high|low|close|price|prc|volume|dividend|split|bid|ask", re.I)
"""Where many names hold one of these, they are a vendor's fields and not symbols."""

QUALIFIERS = frozenset({"bid", "ask", "mid", "adj", "raw", "prev", "pre", "previous", "log"})
"""Joined to a field's name, these are not symbols."""

SPAN_NAMES = Names(
    {
        "start": """start start_date from from_date date_from mbr_start_dt added date_added in_date
            纳入日期""",
        "end": """end end_date ending to to_date date_to thru mbr_end_dt removed date_removed
            out_date 剔除日期""",
    }
)
