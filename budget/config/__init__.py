"""The settings: budget.yaml, the flags and the board catalogue, as one frozen `Config`.

Start with `settings`, which has the types, and `load`, which fills them in. `document` reads the file and
`overrides` the flags, both into the values of `entry`. `models`, `arenas`, `groups`, `limits`, `variants` and
`user_boards` each read a section. `from_build` and `zephyr` add what the build shows, and `rewrite` edits the
file.
"""

from budget.config.load import load_board_configs, load_config
from budget.config.overrides import Overrides
from budget.config.settings import Config

__all__ = ["Config", "Overrides", "load_board_configs", "load_config"]
