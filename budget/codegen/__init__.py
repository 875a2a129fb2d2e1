"""The text of the generated C and C++ files. Nothing here reads or writes a file."""
