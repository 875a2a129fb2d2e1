"""Symbol names."""

import pytest

from budget.symbols import demangle, plain_name, section_symbol
from tests.support import needs_cross_compiler


@pytest.mark.parametrize(
    ("section", "symbol"),
    [
        (".text.main", "main"),
        (".text.startup.main", "main"),
        (".text.startup_code", "startup_code"),
        (".rodata._Z1fv.str1.4", "_Z1fv"),
        (".literal.f$constprop$0", "f"),
        (".data.rel.ro._ZTV1A", "_ZTV1A"),
        ("i.frexp", "frexp"),
        (".text.startup", ""),
        (".rodata.str1.1", ""),
        (".rodata..L.str.4", ""),
        (".iram1.5", ""),
    ],
)
def test_section_symbol(section, symbol):
    assert section_symbol(section) == symbol


SPELLINGS = [
    ("_ZN3dsp3Fir3runEPKfj", "dsp::Fir::run(float const*, unsigned int)", "dsp::Fir::run"),
    ("_ZNK3dsp3Fir4sizeEv", "dsp::Fir::size() const", "dsp::Fir::size"),
    ("_ZN3dsp3maxIiEET_S1_", "int dsp::max<int>(int)", "dsp::max"),
    ("_ZN12_GLOBAL__N_1L12tensor_arenaE", "(anonymous namespace)::tensor_arena", "tensor_arena"),
    ("_ZL5arena.lto_priv.0", "arena.lto_priv.0", "arena"),
    ("_ZZ5setupvE5arena", "setup()::arena", "setup::arena"),
    ("_ZTVN3dsp3FirE", "vtable for dsp::Fir", "dsp::Fir"),
    ("_ZThn4_N3dsp3Fir3runEv", "non-virtual thunk to dsp::Fir::run()", "dsp::Fir::run"),
    ("_ZN3dsp3FirltERKS0_", "dsp::Fir::operator<(dsp::Fir const&)", "dsp::Fir"),
    ("_ZN3dsp3FirD2Ev", "dsp::Fir::~Fir()", "dsp::Fir::~Fir"),
    ("_ZN3dsp9operatorsEv", "dsp::operators()", "dsp::operators"),
]


@pytest.mark.parametrize(("mangled", "readable", "plain"), SPELLINGS)
def test_both_spellings_have_one_plain_name(mangled, readable, plain):
    assert plain_name(mangled) == plain_name(readable) == plain


@needs_cross_compiler
def test_demangling():
    assert demangle(["main", *(row[0] for row in SPELLINGS)]) == {row[0]: row[1] for row in SPELLINGS}


def test_without_a_demangler_names_stay_as_they_are(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert demangle(["_Z1fv"]) == {}
