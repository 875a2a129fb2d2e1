"""What a PlatformIO build takes from budget.yaml."""

from tests.examples import builds
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler


def test_the_environment_chooses_its_variant_and_the_code_gets_its_macro(tmp_path):
    example = builds.platformio(tmp_path)
    variants = "variants: {other: {}, firmware: {kernels: cmsis-nn, limits: {total: {flash: 1K}}}}\n"
    example.edit("budget.yaml", "limits:", f"{variants}limits:")
    example.write(
        "../kws/main.cc", "#ifndef CMSIS_NN\n#error\n#endif\n" + (example / "../kws/main.cc").read_text()
    )
    assert "FAILED: total Flash" in example.build(passes=False)
