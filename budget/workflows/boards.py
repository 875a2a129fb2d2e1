"""The `boards` workflow: list the boards that are known by name."""

from budget.config import Config
from budget.config.board import Board
from budget.records.report import BoardRow
from budget.report import Report


def boards(config: Config, *, only_chosen: bool = False) -> Report:
    """Return the catalogue with the user's own boards, or only the board that `config` uses."""
    listed = (config.board,) if only_chosen and config.board else config.boards
    rows = tuple(_row(board) for board in listed)
    notes = [
        f"{', '.join(row.name for row in rows if row.note == note)}: {note}"
        for note in dict.fromkeys(row.note for row in rows if row.note)
    ]
    return Report(boards=rows, notes=tuple(notes))


def _row(board: Board) -> BoardRow:
    return BoardRow(
        name=board.name,
        title=board.title,
        core=board.core.name if board.core else None,
        clock=board.clock,
        flash=board.capacity("flash"),
        sram=board.capacity("sram"),
        banks=board.banks,
        source=board.source,
        note=f"the kernels are {board.usual_kernels}'s by default." if board.usual_kernels else "",
    )
