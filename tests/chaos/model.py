"""What must come of a set of uploads, worked out row by row with none of Loadbay's code."""

from dataclasses import dataclass, field

BAD_CELL = "not a number"  # The schema refuses this id.
REFUSED = "refused"  # A checked table refuses this state.


@dataclass
class Expected:
    status: str
    read: int
    accepted: int
    entries: int = 0
    dead_lettered: int = 0
    dead_letter_rows: list = field(default_factory=list)


def expect(uploads, is_tolerant):
    """The table, as `{id: (state, batch, row)}`, and each batch's outcome."""
    table, outcomes = {}, {}
    for batch_id, rows in sorted(uploads.items()):
        invalid = [row for row, (key, _) in enumerate(rows) if key == BAD_CELL]
        refused = [
            row for row, (key, state) in enumerate(rows) if state == REFUSED and key != BAD_CELL
        ]
        read, valid = len(rows), len(rows) - len(invalid)
        if not valid or (invalid and not is_tolerant):
            outcomes[batch_id] = Expected("rejected", read, 0, 0, 0, invalid if is_tolerant else [])
        elif refused and not is_tolerant:
            outcomes[batch_id] = Expected("rejected", read, 0, read, read)
        else:
            status = "loaded-with-errors" if invalid or refused else "loaded"
            letters = sorted(invalid + refused)
            outcomes[batch_id] = Expected(status, read, valid, valid, len(refused), letters)
            for row, (key, state) in enumerate(rows):
                if key != BAD_CELL and state != REFUSED:
                    table[key] = (state, batch_id, row)
    return table, outcomes
