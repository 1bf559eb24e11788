"""The headers that each role goes by in files of trades and quotes, the most trusted first."""

from hpfin.io import Names
from hpfin.io.layout import plain_name

NAMES = Names(
    {
        "time": "ts_recv time_m sip_timestamp timestamp datetime dt time ts ts_event "
        "timestamp_utc time_utc utc_time local_time local_timestamp transact_time "
        "transaction_time event_time trade_time quote_time timestamp_ns time_ns 时间",
        "nanos": "time_m_nano",
        "date": "date trade_date trading_date day 日期",
        "symbol": "symbol sym_root ticker sym ric code security instrument stock instrument_id",
        "suffix": "sym_suffix",
        "bid": "best_bid_price best_bid bid bid_price bid_px_00 bid_px bid_price_1 bid_1",
        "ask": "best_offer_price best_ask_price best_ask best_offer ask ofr offer ask_price "
        "offer_price ask_px_00 ask_px ask_price_1 ask_1",
        "bid_size": "best_bidsizeshares best_bid_size best_bidsiz best_bid_qty best_bid_volume "
        "bid_size bidsiz bid_sz_00 bid_sz bsize bid_qty bid_quantity bid_volume bid_vol bid_amount "
        "bid_size_1",
        "ask_size": "best_asksizeshares best_offer_size best_ask_size best_asksiz best_ask_qty "
        "best_ask_volume ask_size asksiz ofrsiz offer_size ask_sz_00 ask_sz asize ask_qty "
        "ask_quantity ask_volume ask_vol ask_amount offer_volume ask_size_1",
        "price": "trade_price price px",
        "size": "trade_volume trade_size size volume qty quantity shares amount vol",
        "event": "action event_type type event tick_type typ",
        "side": "aggressor aggressor_side taker_side trade_side side direction sign",
        "buyer_is_maker": "is_buyer_maker buyer_is_maker buyer_maker",
        "venue": "ex exchange venue publisher_id",
        "condition": "sale_condition tr_scond quote_condition qu_cond cond condition conditions",
        "mode": "mode",
        "correction": "trade_correction_indicator tr_corr corr correction",
        "cancelled": "quote_cancel_correction qu_cancel",
        "sequence": "sequence_number qu_seqnum tr_seqnum sequence seq",
        "id": "trade_id agg_trade_id id",
        "is_best": "national_bbo_ind national_bbo_indicator natbbo_ind",
        "source": "source_of_quote qu_source",
    }
)

TAQ_HEADERS = frozenset(
    map(
        plain_name,
        "time_m sym_root ofr bidsiz best_bidsiz tr_scond sale_condition corr tr_corr "  # noqa: SIM905
        "national_bbo_ind source_of_quote".split(),
    )
)
"""Any of these marks a file as NYSE's or WRDS's."""
