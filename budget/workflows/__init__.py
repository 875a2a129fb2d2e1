"""One module for each command, named after it. `assess` and `outputs` serve several."""
