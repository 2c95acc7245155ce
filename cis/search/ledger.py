"""Changing rows of a `Ledger` on trial. Only the rows that a trial touches are ever copied.

Row v holds the ancestors of variable v, and row size + v its descendants. Then each seat has four
rows: for each habit the variables that the DAG links it with, and its stand-ins (see `links`). A last
column counts a row's ancestors, or the broken triples around a seat.
"""

from cis.compiled import flip_bit, inlined
from cis.search.layout import Ledger

STAND_INS, ROWS_PER_SEAT = 3, 4


@inlined
def link_row(size: int, seat: int, habit: int) -> int:
    return 2 * size + ROWS_PER_SEAT * seat + habit


@inlined
def touch(ledger: Ledger, row: int) -> None:
    if not ledger.is_touched[row]:
        ledger.is_touched[row] = 1
        ledger.touched[0] += 1
        ledger.touched[ledger.touched[0]] = row


@inlined
def flip(ledger: Ledger, row: int, member: int) -> None:
    touch(ledger, row)
    flip_bit(ledger.rows, row, member)


@inlined
def close_trial(ledger: Ledger, keep: bool) -> None:
    source, target = (ledger.rows, ledger.kept) if keep else (ledger.kept, ledger.rows)
    for place in range(1, ledger.touched[0] + 1):
        row = ledger.touched[place]
        ledger.is_touched[row] = 0
        for w in range(source.shape[1]):
            target[row, w] = source[row, w]
    ledger.touched[0] = 0
