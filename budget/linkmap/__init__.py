"""Read linker maps, ELF files and libraries into plain data.

Start with `image`, which has the types of a link. `reader` hands a map to one of the formats in `linkers`,
which returns a `listing`. `storage` and `assemble` make an `Image` of that, with what `elf` adds.

The rest stand alone. `executable` and `flash_image` read what an emulator needs to run a firmware, `archive`
and `objects` read a library, `script` reads a linker script's memory, and `esp_image` sizes an ESP-IDF
application. Every ELF is opened through `elf_tables`.
"""
