"""Text tables as people save them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tsbm import datasets
from tsbm.errors import TsbmError

STAMPS = pd.date_range("2024-03-12 20:00", periods=30, freq="h")
LOAD, COUNT = 990.25 + 1.5 * np.arange(30), np.arange(30) * 7 % 11 - 3


def lines(sep=",", time="%Y-%m-%d %H:%M:%S", number=str, head="time,load,count"):
    stamps = STAMPS.strftime(time) if isinstance(time, str) else map(time, STAMPS)
    rows = [sep.join([str(stamp), number(a), str(b)]) for stamp, a, b in zip(stamps, LOAD, COUNT, strict=True)]
    return [head.replace(",", sep), *rows]


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


CLEAN = lines()
FORMS = {
    "clean": CLEAN,
    "tabs": lines("\t"),
    "bars": lines(" | "),
    "spaces": lines("   ", "%Y-%m-%dT%H:%M"),
    "spaces in stamps": lines(" "),
    "padded": lines(", "),
    "decimal commas": lines(";", number=lambda value: str(value).replace(".", ",")),
    "german thousands": lines(";", "%d.%m.%Y %H:%M", german),
    "quoted commas": lines(number=lambda value: f'"{german(value)}"'),
    "english thousands": lines(number='"{:,.2f}"'.format),
    "swiss thousands": lines(";", number=lambda value: f"{value:,.2f}".replace(",", "'")),
    "currency": lines(number="${}".format),
    "excel hint": ["sep=;", *lines(";")],
    "titles": ["Station 7, north", "Exported,2024-04-01", "", *CLEAN],
    "padded titles": ["Station 7,,", "2024-04-01,,", ",,", *CLEAN],
    "settings": ["latitude,longitude,height", "52.5,13.4,38", "", *CLEAN],
    "comments": ["# made by logger 2", *CLEAN[:9], "# restarted, twice, by, hand", *CLEAN[9:]],
    "units": [CLEAN[0], ",kW,1/h", *CLEAN[1:]],
    "footer": [*CLEAN, "Total,30360,59", "", "Source: the grid, 2024, page 3, line 4"],
    "empty rows": ["", CLEAN[0], "", *CLEAN[1:5], ",,", "", *CLEAN[5:], ",,", ""],
    "empty columns": [f",{line.replace(',', ',,')},," for line in CLEAN],
    "joined files": [*CLEAN[:9], CLEAN[0], *CLEAN[9:]],
    "index": [f"{at - 1 if at else ''},{line}" for at, line in enumerate(CLEAN)],
    "named index": [f"{at or 'No'},{line}" for at, line in enumerate(CLEAN)],
    "r row names": [CLEAN[0], *(f'"{at + 1}",{line}' for at, line in enumerate(CLEAN[1:]))],
    "all quoted": ['"' + line.replace(",", '","') + '"' for line in CLEAN],
    "newest first": [CLEAN[0], *CLEAN[:0:-1]],
    "row twice": [*CLEAN[:6], *CLEAN[5:]],
    "day first": lines(time="%d/%m/%Y %H:%M"),
    "month first": lines(time="%m/%d/%y %I:%M %p"),
    "month names": lines(time="%d-%b-%Y %H:%M"),
    "long dates": lines(time='"%A, %B %d, %Y %H:%M"'),
    "bare midnight": lines(time=lambda stamp: stamp.strftime("%d/%m/%Y %H:%M").removesuffix(" 00:00")),
    "date and time": lines(";", "%d/%m/%Y;%H.%M.%S", head="Date,Time,load,count"),
    "date and hour": lines(time="%Y-%m-%d,%H", head="date,hour,load,count"),
    "hours to 24": lines(time=lambda t: f"{t - pd.Timedelta('1h'):%Y%m%d},{t.hour or 24}", head="date,HH,load,count"),
    "parts": lines(time="%Y,%m,%d,%H", head="year,month,day,hour,load,count"),
    "digits": lines(time="%Y%m%d%H%M"),
    "unix": lines(time=lambda stamp: stamp.value // 10**9),
    "unix nanoseconds": lines(time=lambda stamp: stamp.value),
    "serial days": lines(time=lambda stamp: round(stamp.value / 864e11 + 25569, 6)),
}


@pytest.fixture
def read(tmp_path):
    def read(rows, encoding_used="utf-8", newline="\n", **options):
        (tmp_path / "t.csv").write_text("\n".join(rows) + "\n", encoding_used, newline=newline)
        return datasets.read(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one_and_is_written_back(read, tmp_path, form):
    first = read(FORMS[form])
    datasets.write(first, tmp_path / "back.csv")
    for table in first, datasets.read(tmp_path / "back.csv"):
        assert table.types == {"load": "real", "count": "integer"}
        assert table.index.tz_localize(None).tolist() == STAMPS.tolist()
        np.testing.assert_array_equal(table.values, np.c_[LOAD, COUNT])


@pytest.mark.parametrize(
    "form", ["clean", "german thousands", "month first", "date and time", "parts", "unix", "index"]
)
def test_a_skipped_stamp_that_is_filled_is_spelt_as_the_others(read, tmp_path, form):
    rows = FORMS[form]
    table = read(rows[:8] + rows[9:])
    assert np.isnan(table.values[7]).all()
    datasets.write(table.replace(values=np.c_[LOAD, COUNT]), tmp_path / "filled.csv")
    written = (tmp_path / "filled.csv").read_text().splitlines()
    assert written[:8] + written[9:] == rows[:8] + rows[9:]
    np.testing.assert_array_equal(datasets.read(tmp_path / "filled.csv").values, np.c_[LOAD, COUNT])
    assert written[8] == {"parts": rows[8].replace(",03", ",3"), "index": rows[8][1:]}.get(
        form, rows[8].replace("1.000", "1000")
    )


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("cp1252", "\r\n"), ("utf-8", "\r")],
)
def test_encodings_and_line_ends(read, encoding, newline):
    assert read(lines(head="time,Température °C,größe"), encoding, newline).names == ("Température °C", "größe")


def test_a_named_encoding(read):
    assert read(lines(head="time,ток,b"), "koi8-r", encoding="koi8-r").names == ("ток", "b")


@pytest.mark.parametrize(
    ("rows", "names", "values"),
    [
        (["0,0", "1.5,2", "3,4"], ("column_1", "column_2"), [[0, 0], [1.5, 2], [3, 4]]),
        (["0,1", "1.5,2", "3.5,4"], ("0", "1"), [[1.5, 2], [3.5, 4]]),
        (["My data", "1,5;2", "3;4"], ("column_1", "column_2"), [[1.5, 2], [3, 4]]),
        (["level", "1,5", "2,25", "3"], ("level",), [[1.5], [2.25], [3]]),
        (["air temp", "1.5", '""', "3"], ("air temp",), [[1.5], [np.nan], [3]]),
        (["# a b", " 1.5   2", "-3   4e1"], ("a", "b"), [[1.5, 2], [-3, 40]]),
        (["a,b", "NA,NaN", "1,#N/A", "-,4"], ("a", "b"), [[np.nan, np.nan], [1, np.nan], [np.nan, 4]]),
        (["a,a,on", "5,2,TRUE", "3,4,false"], ("a", "a_2", "on"), [[5, 2, 1], [3, 4, 0]]),
        (["hip,,knee,", "x,y,x,y", "5,2,3,4"], ("hip x", "hip y", "knee x", "knee y"), [[5, 2, 3, 4]]),
        (
            ["T,min,none", "1,5,", "2,5,", "3,5,"],
            ("T", "min", "none"),
            [[1, 5, np.nan], [2, 5, np.nan], [3, 5, np.nan]],
        ),
        (["a;b", "(1,5);12 %", "\u22122,5;7 %"], ("a", "b"), [[-1.5, 12], [-2.5, 7]]),
    ],
)
def test_tables_without_time(read, rows, names, values):
    table = read(rows)
    assert (table.names, table.fps) == (names, None)
    np.testing.assert_array_equal(table.values, values)


@pytest.mark.parametrize(
    ("rows", "words", "options", "last"),
    [
        (["d,a", "01/02/2024,1", "02/02/2024,2"], "line 2.*February.*January.*dayfirst", {"dayfirst": True}, 2),
        (["a;b", "987;1", "1.234;2"], "'1.234'.*decimal", {"decimal": ","}, 1234),
        (["a,b", "987,1", '"1,234",2'], "'1,234'.*decimal", {"decimal": "."}, 1234),
        (
            ["a,b", *(f"{at}.5,1" for at in range(9)), "<0.5,1", "7,1"],
            "line 11.*'<0.5'.*missing",
            {"missing": "<0.5"},
            7,
        ),
        (["400,500,600", *["0.5,0.1,0.2"] * 9], "names or data.*header", {"header": 1}, 0.5),
        (["date,a", "1 janv 2024,1", "2 janv 2024,2"], "time.*date_format", {"date_format": "%d janv %Y"}, 2),
        ([*CLEAN, CLEAN[-1].replace("1033", "1")], "line 32.*line 31.*repeats", {"repeats": "last"}, 1.75),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(read, rows, words, options, last):
    with pytest.raises(TsbmError, match=words):
        read(rows)
    assert read(rows, **options).values[-1, 0] == last


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (["time,a"], "no rows"),
        (["just some words", "and some more"], "no rows"),
        ([*CLEAN[:5], CLEAN[5] + ",9", *CLEAN[6:]], "line 6: 4 cells"),
        (["a,b", *["1,2"] * 500, "1,2,3", "1,2"], "line 502: 3 cells"),
        (["a,b", "1,5,2,5", "2,5,3,5"], "line 2: 4 cells"),
        (["a b c", "1 2 3", "1   3", "1 2 3"], "line 3: there are 2 cells"),
        ([*CLEAN[:5], '2024-03-13 00:00:00,"1,2', *CLEAN[6:]], "quote"),
        ([*CLEAN[:5], "2024-02-31 00:00:00,1,2", *CLEAN[6:]], "line 6: '2024-02-31"),
        ([*CLEAN[:5], ",1,2", *CLEAN[6:]], "line 6: this row has values but no time"),
        ([*CLEAN, "", "day,wind,rain", *CLEAN[1:]], "line 33: a second table"),
    ],
)
def test_damage_is_refused_with_its_line(read, rows, words):
    with pytest.raises(TsbmError, match=words):
        read(rows)


def test_words_among_numbers_are_told_of_and_words_in_text_are_kept(read, caplog):
    table = read(["a,sky,zip", *(f"{at}.5,None,007" for at in range(5)), "ERR,NA,012", "1,,007"])
    assert "'ERR'" in caplog.text
    assert np.isnan(table.values[5, 0])
    assert table.categories == {"sky": ("NA", "None"), "zip": ("007", "012")}


def test_one_word_among_few_different_numbers_is_a_gap(read):
    table = read(["valve,a", *["0,5", "1,5"] * 10, "ERR,5", "1,5"])
    assert (table.types["valve"], np.flatnonzero(np.isnan(table.column("valve"))).tolist()) == ("integer", [20])


def test_empty_rows_without_time_can_be_gaps(read, caplog):
    rows = ["a,b", "5,2", ",", "3,4", "5,6"]
    assert len(read(rows)) == 3
    assert "keep_empty" in caplog.text
    assert np.isnan(read(rows, keep_empty=True).values[1]).all()


def test_real_tables_agree_with_pandas_told_everything(real_data):
    air = pd.read_csv(real_data / "series/AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200])
    air = air.dropna(how="all").dropna(how="all", axis=1)
    table = datasets.read(real_data / "series/AirQualityUCI.csv")
    np.testing.assert_allclose(table.values, air.iloc[:, 2:], rtol=1e-15)
    assert (table.index == pd.to_datetime(air.Date + air.Time, format="%d/%m/%Y%H.%M.%S")).all()
    for name, skipped, first in ("ETTh1.csv", 1, 1), ("exchange_rate.txt", 0, 0), ("imu/jog_1.csv", 1, 1):
        table = datasets.read(real_data / "series" / name)
        columns = range(first, first + len(table.names))
        expected = np.loadtxt(real_data / "series" / name, delimiter=",", skiprows=skipped, usecols=columns)
        np.testing.assert_array_equal(table.values, expected)


def test_pandas_is_imported_only_for_tables(tmp_path):
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    script = (
        "import sys, tsbm.cli; from tsbm import datasets; from tsbm.datasets import walkers;"
        "datasets.write(walkers.walk('old', 1), 'a.bvh'); datasets.read_all('.', tables=False);"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("day", ["", "01."])
def test_dots_in_dates_do_not_vouch_for_dots_in_numbers(tmp_path, day):
    path = tmp_path / "umsatz.csv"
    path.write_text("Monat;Umsatz\n" + "".join(f"{day}{month:02}.2024;{month}.250\n" for month in range(1, 13)))
    with pytest.raises(TsbmError, match="thousands mark"):
        datasets.read(path)
    table = datasets.read(path, decimal=",")
    assert (table.timeline.describe_step(), table.values[:2, 0].tolist()) == ("month", [1250, 2250])
