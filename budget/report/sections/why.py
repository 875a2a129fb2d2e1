"""What lies at an address, and the chains that pulled something into a link, as blocks."""

from collections.abc import Iterator

from budget.errors import listed
from budget.records.report import Report
from budget.records.why import Chain, Explanation, Site
from budget.report.blocks import Block, Facts, Lines
from budget.units import format_bytes

_MOST_CHAINS = 10
_MOST_USERS = 12


def blocks(report: Report) -> Iterator[Block]:
    """Yield the chain of references to each of the largest files that match."""
    why = report.why
    if not why:
        return
    if why.site:
        yield Facts(f"Address 0x{why.site.address:08x}", list(_site(why.site)))
    title = f"Why {why.name} is linked"
    if why.kind == "variants":
        size = format_bytes(sum(chain.size for chain in why.chains))
        yield Lines(
            [f"{why.name} itself is not linked, but {size} of the C library's variants of it are."],
            title=title,
        )
        title = ""
    for number, chain in enumerate(why.chains[:_MOST_CHAINS]):
        yield Lines(list(_chain(why, chain)), title="" if number else title, verbatim=True)
    if rest := why.chains[_MOST_CHAINS:]:
        size = format_bytes(sum(chain.size for chain in rest))
        yield Lines([f"{len(rest)} more files match, with {size}. --format json lists them."])


def _site(site: Site) -> Iterator[tuple[str, str]]:
    name = site.symbol or f"no symbol, in {site.section}"
    yield "function" if site.is_code else "data", name
    yield "byte", f"{site.offset:,} (0x{site.offset:x}) of {site.size:,}"
    if site.component == "kernels":
        yield "op", " or ".join(site.ops) or "none in particular: the kernels share it"
    is_new = site.component != "kernels" and site.part not in f"{site.object} {site.symbol}"
    yield "component", f"{site.component}: {site.part}" if is_new else site.component
    if site.object:
        yield "file", site.object + (", into which baking copied it from the library" if site.is_copy else "")


def _chain(why: Explanation, chain: Chain) -> Iterator[str]:
    size = format_bytes(chain.size)
    subject = {
        "object": f"{chain.object} ({size})",
        "variants": f"{chain.object} ({size})",
        "op": f"{why.name}, registered in {chain.object},",
    }.get(why.kind, f"{why.name} ({size} in {chain.object})")
    if not chain.steps:
        yield f"{subject} is linked, and the map shows no other file that refers to it."
        yield "It was given to the linker directly, is kept by the linker script, or is used within its file."
        return
    yield f"{subject} is linked because:"
    yield f"  {chain.steps[0].user or 'the command line or the linker script'}"
    yield from (f"  -> needs {step.symbol}, from {step.provider}" for step in chain.steps)
    if others := [user for user in chain.users if user != chain.steps[-1].user]:
        yield f"Also used by {listed(others, _MOST_USERS)}."
