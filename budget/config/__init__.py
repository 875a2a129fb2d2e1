"""budget.yaml and the board catalogue."""

from budget.config.board import CORES, Board, Core
from budget.config.load import DEFAULT_FILE, load_board_configs, load_config
from budget.config.overrides import Overrides
from budget.config.settings import Component, Config, Limit, Model
from budget.records.link import Bank, Memory

__all__ = [
    "CORES",
    "DEFAULT_FILE",
    "Bank",
    "Board",
    "Component",
    "Config",
    "Core",
    "Limit",
    "Memory",
    "Model",
    "Overrides",
    "load_board_configs",
    "load_config",
]
