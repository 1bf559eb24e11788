"""The pieces of all the inputs, gathered by symbol and day."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hpfin.errors import InputError
from hpfin.io.checkpoints import digest
from hpfin.io.sources import Origin
from hpfin.ticks import file_names
from hpfin.ticks.cleaning import US_VENDORS
from hpfin.ticks.inputs import Input
from hpfin.ticks.splitting import Piece


class Group(NamedTuple):
    symbol: str
    day: int
    pieces: list[Piece]
    inputs: set[str]
    """The digests of those that its pieces came from."""

    @property
    def key(self) -> str:
        return digest(sorted(self.inputs), self.symbol, self.day)


def gather(results: Iterable[Mapping[str, Any]], *, paired: bool) -> list[Group]:
    """In order. ``paired`` is one table of quotes and one of trades, which go together."""
    pieces = [(own["key"], Piece(*piece)) for own in results for piece in own.get("pieces", ())]
    common = _common_name([piece for _, piece in pieces]) if paired else None
    groups: dict[tuple[str, int], Group] = {}
    for key, piece in pieces:
        place = common or piece.symbol, piece.day
        group = groups.setdefault(place, Group(*place, [], set()))
        group.pieces.append(piece)
        group.inputs.add(key)
    return [groups[place] for place in sorted(groups)]


def check_clocks(group: Group) -> None:
    """On different clocks, later trades would pass for earlier ones."""
    zoned = {piece.offset: piece for piece in group.pieces if piece.offset is not None}
    plain = [own for own in group.pieces if own.offset is None and own.vendor not in US_VENDORS]
    if len(pieces := [*zoned.values(), *plain[: bool(zoned)]]) > 1:
        raise InputError(
            f"{pieces[0].file} and {pieces[1].file} do not give their times in one zone. Set "
            "timezone='Europe/London', or whichever is the exchange's; times without a zone are "
            "taken to be in it."
        )


def spoiled(failed: Sequence[Input], groups: Sequence[Group]) -> set[tuple[str, int]]:
    """The symbol-days that a bad file's name shows it may be part of. The rest would mislead."""
    symbols, kinds = set(), set()
    known = {group.symbol.upper() for group in groups}
    for path in (own.files[0] for own in failed if own.files and not own.is_binary_feed):
        stem = path.with_name(re.sub(r"(\.[A-Za-z]\w{1,6})+$", "", path.name))
        symbol, day = file_names.symbol_of(Origin("", stem)).upper(), file_names.day_of(stem)
        symbols.add((symbol, day))
        if symbol not in known and (kind := file_names.kind_in(path.name)):
            kinds.add((kind, day))

    def has_a_bad_part(group: Group) -> bool:
        """Its files are named by date and kind and not by symbol, as is one that failed."""
        names = [own.file for own in group.pieces if group.symbol.upper() not in own.file.upper()]
        return any((file_names.kind_in(name), group.day) in kinds for name in names)

    return {
        (group.symbol, group.day)
        for group in groups
        if (group.symbol.upper(), group.day) in symbols or (kinds and has_a_bad_part(group))
    }


def _common_name(pieces: Sequence[Piece]) -> str | None:
    """If each table has one symbol, and at most one of the two looks meant."""
    by_file = {(piece.file, piece.symbol): piece for piece in pieces}.values()
    if not len(by_file) == len({piece.file for piece in by_file}) == 2:
        return None
    meant = {own.symbol for own in by_file if own.named or file_names.spells(own.file, own.symbol)}
    guessed = [own.symbol for own in by_file if own.symbol != file_names.UNNAMED]
    return None if len(meant) > 1 else next(iter(meant or guessed), None)
