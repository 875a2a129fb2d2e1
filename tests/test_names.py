import pytest

from budget.errors import BudgetError
from budget.names import check_name, name_from


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("kws", "kws"),
        ("person-detect.v2", "person_detect_v2"),
        ("3d_pose", "model_3d_pose"),
        ("float", "float_model"),
        ("sin", "sin_model"),
        ("__init__", "init"),
        ("モデル", "model"),
        ("x" * 300, "x" * 94),
    ],
)
def test_any_file_gives_a_usable_name(stem, name):
    assert name_from(stem) == name
    check_name(name)


@pytest.mark.parametrize("name", ["", "a b", "1st", "_x", "class", "tflite", "a\n", "../x", "é", "x" * 101])
def test_a_name_that_would_break_the_code_is_refused_with_one_that_works(name):
    with pytest.raises(BudgetError, match=f"Call it '{name_from(name)}'"):
        check_name(name)
