"""The `why` workflow: what pulled something into a link, and what lies at an address of it."""

from pathlib import Path

from msgspec.structs import replace

from budget.config import Config, load_config
from budget.config.settings import Model
from budget.files import peek
from budget.firmware.addresses import site_of
from budget.firmware.link import with_link
from budget.firmware.link_files import read_link_files
from budget.firmware.state import Firmware
from budget.footprint.why import chains_to, trace
from budget.linkmap.image import Image
from budget.linkmap.reader import read_image
from budget.records.why import Explanation
from budget.report import Report
from budget.symbols import section_symbol
from budget.units import parse_address

_ELF = b"\x7fELF"


def why(
    name: str, map_path: Path | str, elf: Path | str | None = None, *, config: Config | None = None
) -> Report:
    """Return the chain of references that pulled a symbol, an object, an archive or an op into a link.

    For an address, as "0x08001235", it also says what lies there, and an ELF may stand in for the map.
    `config` then gives the user's own components.
    """
    files = Path(map_path), Path(elf) if elf else None
    address = parse_address(name)
    if address is None:
        explanation = trace(read_image(*files), name)
    else:
        explanation = _of_address(address, *files, config or load_config(None))
    return Report(why=replace(explanation, notes=()), notes=explanation.notes)


def _of_address(address: int, path: Path, elf: Path | None, config: Config) -> Explanation:
    is_elf = elf is None and peek(path, len(_ELF)) == _ELF
    files = read_link_files(None, path, None) if is_elf else read_link_files(path, elf, None)
    # The settings may be those of another firmware, whose symbols this link lacks.
    models = tuple(model for model in config.models if _may_be_in(model, files.image))
    link = with_link(Firmware(replace(config, models=models)), files).link
    assert link
    site, piece = site_of(address, link)
    notes = []
    if site.is_code and not (link.program or section_symbol(site.section)):
        notes.append(
            "A map lists no static functions, so the address may be in one that follows. Give --elf."
        )
    chains = chains_to(link.image, [piece]) if site.object else ()
    name = site.symbol or site.section
    return Explanation(name, "address", tuple(each for each in chains if each.steps), tuple(notes), site)


def _may_be_in(model: Model, image: Image) -> bool:
    named = filter(None, (model.model_symbol, model.arena_symbol, *(part.symbol for part in model.parts)))
    return all(map(image.defines, named))
