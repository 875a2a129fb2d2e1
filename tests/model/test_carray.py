import pytest

from budget.errors import BudgetError
from budget.model.reader import read_model
from tests.op_models import CASES

DATA, OTHER = CASES["svdf-int8_int8"]().bytes(), CASES["loop"]().bytes()


def numbers(data, spell="0x{:02x}".format):
    return ",\n".join(", ".join(map(spell, data[i : i + 12])) for i in range(0, len(data), 12))


def literals(spell):
    return "\n".join('"' + "".join(map(spell, DATA[i : i + 20])) + '"' for i in range(0, len(DATA), 20))


def printed(byte):
    return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:03o}"


def character(byte):
    return f"'{chr(byte)}'" if 32 <= byte < 127 and chr(byte) not in "'\\" else f"'\\x{byte:x}'"


HEX = numbers(DATA)
SOURCES = {
    "xxd": f"unsigned char m_tflite[] = {{\n{HEX}\n}};\nunsigned int m_tflite_len = {len(DATA)};\n",
    "xxd from a pipe": f"  {HEX}\n",
    "arduino": f'#include "m.h"\n// it\'s {{ 1, 2 }}\nconst uint8_t g[] DATA_ALIGN_ATTRIBUTE = {{{HEX},}};',
    "edge impulse": f"namespace ei {{ ALIGN(16) const unsigned char m[{len(DATA)}] = {{ {HEX} }}; }}",
    "std::array": f"alignas(16) constexpr std::array<uint8_t, {len(DATA)}> m{{{{{HEX}}}}};",
    "decimal": f"const uint8_t m[] = {{{numbers(DATA, str)}}};",
    "signed": f"const int8_t m[] = {{{numbers(DATA, lambda b: str(b - 256 * (b > 127)))}}};",
    "octal": f"const uint8_t m[] = {{{numbers(DATA, '0{:o}'.format)}}};",
    "casts": f"const char m[] = {{{numbers(DATA, '(char)0X{:X}U'.format)}}};",
    "characters": f"const char m[] = {{{numbers(DATA, character)}}};",
    "comments": "const uint8_t m[] = { /* 1, } */" + HEX.replace("\n", ' // "1, 2\n') + "};",
    "hex strings": "const char m[] =\n" + literals("\\x{:02x}".format) + ";",
    "octal strings": f"const char m[] = {{{literals(printed)}}};",
    "among others": f'const char* l[] = {{"yes", "no"}}; float f[] = {{1.5f, 2}};\n'
    f"uint8_t m[] = {{{HEX}}}; int n[2] = {{}};",
}


@pytest.mark.parametrize("style", SOURCES)
def test_an_array_reads_as_its_model(tmp_path, style):
    path = tmp_path / "model.cc"
    path.write_text(SOURCES[style])
    assert read_model(path).data == DATA


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "MODEL.H"
    path.write_bytes(f"// modèle\n{SOURCES['xxd']}".replace("\n", "\r\n").encode(encoding))
    assert read_model(path).data == DATA


def test_several_models_need_a_name(tmp_path):
    path = tmp_path / "models.c"
    path.write_text(f"uint8_t wake[] PROGMEM = {{{HEX}}};\nuint8_t command[] = {{{numbers(OTHER)}}};")
    assert (read_model(path, "wake").data, read_model(path, "app::command").data) == (DATA, OTHER)
    with pytest.raises(BudgetError, match=r"2 models \(wake, command\). Choose one with --model-symbol"):
        read_model(path)
    with pytest.raises(BudgetError, match="Did you mean 'command'"):
        read_model(path, "comand")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("extern const unsigned char g_model[];", "defines the array, not its header"),
        ('char m[] = "\\x1c\\0\\0\\0TFL3\u00e9";', "character set"),
        ('INCBIN(model, "model.tflite");', "incbin"),
        ("version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (SOURCES["xxd"][:2000].rpartition(",")[0], "no closing brace"),
        (f"char m[] = {{\n{numbers(DATA[:24])},\n 0x100}};", "line 4: '0x100' is not a byte"),
        (f"char m[] = {{\n{numbers(DATA[:24])},\n#if A\n1\n#endif\n}};", "line 4: '#if A"),
        (f"char m[] = {{{numbers(DATA[:200])}}};", "truncated"),
        (
            f"#if A\nchar m[] = {{{HEX}}};\n#else\nchar m[] = {{{numbers(OTHER)}}};\n#endif",
            "#if is not evaluated",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_source_that_holds_no_whole_model(tmp_path, text, words):
    path = tmp_path / "model.cpp"
    path.write_text(text)
    with pytest.raises(BudgetError, match=words):
        read_model(path)


@pytest.mark.parametrize("spell", ["0x{:02x}", "0X{:X}", "{}"])
def test_a_long_array_in_each_plain_spelling(tmp_path, spell):
    data, path = DATA + bytes(range(256)) * 600, tmp_path / "model.cc"
    path.write_text(f"char m[] = {{{numbers(data, spell.format)},\n}};")
    assert read_model(path).data == data


@pytest.mark.parametrize("item", ["0x1 2", "0x 12", "1 2", "", "256", "10x12", "0x", "08", "1é"])
def test_an_item_that_only_ends_like_a_byte(tmp_path, item):
    path = tmp_path / "model.cc"
    path.write_text(f"char m[] = {{{HEX}, {item}, 0x00}};", encoding="utf-8")
    with pytest.raises(BudgetError, match=f"'{item}' is not a byte"):
        read_model(path)


def test_a_file_that_changes_is_read_again(tmp_path):
    path = tmp_path / "model.cc"
    for data in (DATA, OTHER, DATA):
        path.write_text(f"char m[] = {{{numbers(data)}}};")
        assert read_model(path).data == data
