from pathlib import Path

LINE = "generate kws.tflite --out gen --kernels cmsis-nn"


def files():
    return {path.name: path.read_text() for path in Path("gen").glob("*")}


def statuses(result):
    return {Path(file["path"]).name: file["status"] for file in result.json["files"]}


def test_only_what_changed_is_written(budget):
    first = statuses(budget(f"{LINE} --format json"))
    assert first == dict.fromkeys(["kws_resolver.h", "kws_arena.h", "kws_model.h", "kws_model.cc"], "written")
    again = statuses(budget(f"{LINE} --format json --margin 0"))
    assert again == dict.fromkeys(first, "current") | {"kws_arena.h": "written"}


def test_check_writes_nothing_and_fails_while_stale(budget):
    assert budget(f"{LINE} --check").status == 1 and not Path("gen").exists()
    budget(LINE)
    before = files()
    assert budget(f"{LINE} --check").status == 0
    stale = budget(f"{LINE} --check --margin 0")
    assert stale.status == 1 and "gen/kws_arena.h is stale" in stale.out
    assert files() == before


def test_check_accepts_a_checkout_with_crlf(budget):
    budget(LINE)
    for name, text in files().items():
        Path("gen", name).write_text(text, newline="\r\n")
    assert budget(f"{LINE} --check").status == 0


def test_specialisation_can_be_turned_off(budget):
    budget(f"{LINE} --only resolver --name net")
    assert list(files()) == ["net_resolver.h"] and "Register_CONV_2D_INT8" in files()["net_resolver.h"]
    budget(f"{LINE} --only resolver --name net --no-specialise")
    assert "AddConv2D()" in files()["net_resolver.h"]


def test_a_resolver_needs_no_arena(budget):
    assert budget("generate kws.tflite --out gen --kernels vendor").status == 2
    assert budget("generate kws.tflite --out gen --kernels vendor --only resolver --only model").status == 0


def test_the_limit_and_the_sections_reach_the_code(budget):
    config = """
        board: stm32f411
        models: {kws: {path: kws.tflite, section: .qspi, arena: {section: .sdram}}}
        limits: {arena: {sram: 10%}}
    """
    assert budget("generate --out gen", config=config).status == 1
    assert "KWS_ARENA_LIMIT 13107\n" in files()["kws_arena.h"]
    assert '".sdram"' in files()["kws_arena.h"] and '".qspi"' in files()["kws_model.cc"]


def test_a_depfile_replaces_nothing_that_the_run_uses(budget):
    model = Path("kws.tflite").read_bytes()
    assert "already uses" in budget(f"{LINE} --depfile kws.tflite").err
    assert "writes nothing" in budget(f"{LINE} --depfile gen.d --check").err
    assert Path("kws.tflite").read_bytes() == model and not Path("gen.d").exists()


def test_a_file_of_the_users_own_is_never_replaced(budget):
    Path("gen").mkdir()
    Path("gen/kws_model.h").write_text("extern const unsigned char g_model[];\n")
    before = files()
    result = budget(LINE)
    assert result.status == 2 and "budget did not generate it" in result.err
    assert files() == before


def test_an_edited_file_is_replaced_but_not_the_model_itself(budget):
    budget(LINE)
    before = files()
    Path("gen/kws_arena.h").write_text(f"// Our licence\n{before['kws_arena.h']}")
    assert budget(LINE).status == 0
    assert "the model itself" in budget("generate gen/kws_model.cc --name kws --out gen --shrink").err
    assert files() == before
