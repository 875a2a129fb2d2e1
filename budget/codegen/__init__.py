"""The text of the generated C and C++ files. Nothing here reads or writes a file.

Start with `text`, which has the pieces that all share. `resolver`, `model`, `arena`, `startup` and `routines`
each make one kind of file. The model's header takes its constants from `signature`, and the arena's takes its
checks from `assumptions` and `age`, and its word on the inputs from `inputs`. `stamps` ties a start-up table
to both. `baked` has the files of a baked model, and `retired` replaces a file that can no longer be made.
"""
