import pytest

from budget.errors import BudgetError
from budget.units import format_capacity, parse_amount, parse_frequency, parse_size


@pytest.mark.parametrize(
    "text",
    [
        *("131072", "131_072", "131 072", "131'072", "131\u202f072 B", "131072 bytes", "+131072"),
        *(
            "0x20000",
            "0X2_0000",
            "128K",
            "128k",
            "128 kB",
            "128 KB",
            "128KiB",
            " 128  kib ",
            "0.125M",
            ".125 MiB",
        ),
    ],
)
def test_every_spelling_of_a_size_reads_the_same(text):
    assert parse_size(text) == 131_072


@pytest.mark.parametrize(
    ("text", "size"),
    [("010", 10), ("1.5M", 1_572_864), ("0x1B", 27), ("0", 0), ("1.1K", 1126), ("4G", 2**32)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5M", "comma"),
        ("131,072", "comma"),
        ("131.072", "whole number"),
        ("131.000", "whole number"),
        ("-4K", "negative"),
        ("128 Kbit", "unknown unit"),
        ("5G", "4 GiB"),
        ("1e5", "not a size"),
        ("12 8K", "not a size"),
        ("nan", "not a size"),
        ("", "not a size"),
        ("9" * 5000, "not a size"),
        ("10%", "percentage"),
    ],
    ids=lambda value: value[:12],
)
def test_a_doubtful_size_is_refused_with_its_cause(text, cause):
    with pytest.raises(BudgetError, match=cause):
        parse_size(text)


def test_percentages_are_exact():
    assert parse_amount("10 %").of(22_830, round_up=True) == 2283
    assert parse_amount("10%").of(22_832, round_up=True) == 2284
    assert parse_amount("10%").of(22_832) == 2283
    assert parse_amount("57.3%").of(1000) == 573  # 572.99... in floating point
    assert str(parse_amount("12.5%")) == "12.5%"


def test_a_frequency_needs_its_unit():
    assert parse_frequency("100 MHz") == parse_frequency("0.1ghz") == 100_000_000
    with pytest.raises(BudgetError, match="100 MHz"):
        parse_frequency("100")


def test_a_capacity_is_never_rounded():
    assert [format_capacity(n) for n in (2**20, 1536 * 1024, 1025)] == ["1 MiB", "1,536 KiB", "1,025 B"]
