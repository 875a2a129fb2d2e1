"""Reports made from a few lines, and names that are markup in some format."""

from budget.records.limits import Share, Verdict
from budget.records.link import ComponentRow, Contributor, Part, RegionUse, Total
from budget.records.models import ArenaLayout, ArenaRow, ModelRow, Placement
from budget.report import Report
from budget.report.changes import compare
from budget.report.wording import broken_limit, failure_text

AWKWARD = (
    "operator<(A const&, B<int>*)",
    "operator|(a, b) || c",
    "</script><script>document.title='ran'</script>",
    "<img src=x onerror=\"document.title='ran'\">",
    "=SUM(A1:A9)",
    "__init__ *a* `b` ``",
    "[a](b) @c #1 :tada: $x$ &amp; ~~d~~",
    "a\\|b 100%0A ]]> <!--",
    'Größe, "größer"',
)


def link(*symbols, **more):
    """A report on a link. Each symbol is (component, part, name, object, flash, sram)."""
    tree = {}
    for component, part, *rest in symbols:
        tree.setdefault(component, {}).setdefault(part, []).append(Contributor(*rest))

    def sums(rows):
        return sum(row.flash for row in rows), sum(row.sram for row in rows)

    components = []
    for name, by_part in tree.items():
        parts = tuple(Part(part, *sums(items), tuple(items)) for part, items in by_part.items())
        components.append(ComponentRow(name, *sums(parts), 0, "map", parts))
    flash, sram = sums(components)
    regions = (
        RegionUse("FLASH", 0, 1 << 20, flash, flash, "flash"),
        RegionUse("RAM", 0x20000000, 1 << 16, sram, sram, "sram"),
    )
    return Report(regions=regions, total=Total(flash, sram), components=tuple(components), **more)


def awkward():
    """A failed check with a baseline, in which each of AWKWARD is a part, a symbol, a tensor and a note."""
    symbols = [("kernels", name, name, "a.o", 1000 - index, 0) for index, name in enumerate(AWKWARD)]
    shares = tuple(Share(name, 1) for name in AWKWARD)
    verdict = Verdict(
        "kernels", "flash", 10, 20, False, -10, largest=shares, file="a,b:c/budget.yaml", line=7
    )
    size = 64 * len(AWKWARD)
    buffers = tuple(Placement(name, "tensor", 64 * index, 64, 0, 1) for index, name in enumerate(AWKWARD))
    arena = ArenaRow(size, 0, size, size, size, "computed")
    return link(
        *symbols,
        models=(ModelRow("net", 100, AWKWARD, arena, ArenaLayout(("", AWKWARD[2]), buffers)),),
        limits=(verdict,),
        notes=(*AWKWARD, "two\nlines \x1b[2J\x00"),
        failures=(failure_text(broken_limit(verdict)),),
        change=compare(link(("other", "padding", "", "", 1, 0)), link(*symbols), AWKWARD[3]),
    )
