import numpy as np
import pytest

from tsbm.datasets.formats.numbers import Words, to_text


def test_words_are_read_exactly_as_float_reads_them():
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-9, 12, 3000)
    words = [format(value, style) for value in values for style in (".0f", ".4f", ".8f", ".9f", "g", "+.3f", "")]
    words += ["-0", ".5", "-.25", "7.", "-9.2e-007", "00012.50", "9999999.99999999", "99999999.99999999"]
    found = Words(" \t".join(words)).table(1)
    assert found.tobytes() == np.array([float(word) for word in words]).tobytes()


@pytest.mark.parametrize("word", ["-", ".", "-.", "1.2.3", "1-2", "--1", "1e", "nan", "1e999", "1,5", "1:", "1é"])
def test_what_is_not_a_finite_number_is_refused(word):
    assert Words(f"1 {word} 2").table(3) is None


@pytest.mark.parametrize("scale", [1e-7, 1, 300, 1e8, 1e15])
def test_text_is_what_python_would_format(scale):
    values = np.random.default_rng(0).uniform(-scale, scale, (40, 7)).round(5)
    values[0, :3] = 0, 0.9999996, -100
    expected = "".join(" ".join(f"{value + 0:.6f}" for value in row) + "\n" for row in values)
    assert to_text(values).decode() == expected
