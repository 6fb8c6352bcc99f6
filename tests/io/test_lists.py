import pandas as pd
import pytest

from headrow.errors import InputError
from headrow.io.environments import read_environments
from headrow.io.lines import read_lines
from headrow.io.pedigree import read_pedigree
from headrow.io.synonyms import read_synonyms


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "file.txt").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return tmp_path / "file.txt"

    return file


@pytest.mark.parametrize(
    "text",
    [
        "Line 1 / NA / 007",
        "My choice, 2024 /  / Line 1 / NA / 007",
        "targets / Line 1 / NA / 007 / NA",
        "cluster,line,score / 1,Line 1,0.5 / 2,NA,0.2 / 1,007,0.1",
        '"","x" / "1","Line 1" / "2","NA" / "3","007"',
        "a,Line 1 / b,NA / c,007",
        "Line 1,NA,007",
    ],
)
def test_a_list_with_or_without_a_header(file, text):
    assert read_lines(file(text), {"Line 1", "NA", "007", "1"}).tolist() == ["Line 1", "NA", "007"]


def test_a_first_line_is_not_lost_for_looking_like_a_header(file):
    assert read_lines(file("V1 / V2"), {"V1", "V2"}).tolist() == ["V1", "V2"]
    assert read_lines(file("V1 / A"), {"A"}).tolist() == ["A"]


def test_a_list_from_python():
    assert read_lines([775, " B ", 775.0]).tolist() == ["775", "B"]
    assert read_lines(pd.Series(["A", "B"])).tolist() == read_lines(pd.DataFrame({"mine": ["A", "B"]})).tolist()
    with pytest.raises(InputError, match="names no line"):
        read_lines([])


@pytest.mark.parametrize(
    "text",
    [
        "a,A / b,A",
        "A,a / A,b",
        "line,synonym / A,a / A,b",
        "old name,new name / a,b / b,A",
        "name,alias1,alias2 / A,a,b",
    ],
)
def test_synonyms_point_to_the_name_to_use(file, text):
    assert read_synonyms(file(text)) == {"a": "A", "b": "A"}


@pytest.mark.parametrize(
    ("text", "message"),
    [("synonym,line / a,A / a,B", "row 3: 'a' stands for both 'A' and 'B'"), ("a,b / b,a", "circle"), ("a / b", "two")],
)
def test_synonyms_that_contradict_are_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read_synonyms(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "C,A,B / A,0,0 / D,C,NA",
        "dent,flint,hybrid,GY / A,B,C,1 / A,B,C,2 / C,,D,3",
        "id,Mutter,Vater / D,C,. / C,A,B",
        "id,p1,p2,type / C,A,B,hybrid / D,C,0,hybrid",
    ],
)
def test_a_pedigree_in_any_order(file, text):
    assert read_pedigree(file(text)).crosses() == [("A", "", ""), ("B", "", ""), ("C", "A", "B"), ("D", "C", "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("line,p1,p2 / A,B,X / B,C,X / C,A,X", r"loop.*A -> C -> B -> A"),
        ("line,p1,p2 / A,A,X", "loop"),
        ("line,p1,p2 / A,B,C / A,B,D", "'A' has the parents 'B', 'C', and also 'B', 'D'"),
        ("line,tester,hybrid / A,B,C", "cannot tell"),
        ("line,env,GY / A,x,1", "cannot tell"),
    ],
)
def test_a_wrong_pedigree_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read_pedigree(file(text))


def test_environments_are_named_as_in_the_phenotypes(file):
    path = file("id,site,year,Lat,rain,soil / 1,Ames,2020,42,800,clay / 2,Ames,2021,42,NA,sand")
    environments = read_environments(path, known={"Ames_2020"})
    assert environments.covariates.index.tolist() == ["Ames_2020", "Ames_2021"]
    assert environments.covariates.columns.tolist() == ["Lat", "rain"]
    assert environments.labels["year"].tolist() == ["2020", "2021"]
    with pytest.raises(InputError, match="row 3, column 'env': a second row for the environment 'x'"):
        read_environments(file("env,rain / x,1 / x,2"))


@pytest.mark.parametrize(
    "text",
    [
        '"","x" / "1",11 / "2",12',
        ",0 / 0,11 / 1,12",
        '"","line" / "5",11 / "9",12',
        '"x" / "1" "11" / "2" "12"',
        "11,1 / 12,2",
    ],
)
def test_row_numbers_are_not_a_list_of_numbered_lines(file, text):
    assert read_lines(file(text), set(map(str, range(20)))).tolist() == ["11", "12"]


def test_parents_that_pandas_wrote_as_floats_are_the_numbered_lines(file):
    assert read_pedigree(file("id,dam,sire / 1,, / 3,1.0,2.0")).crosses()[-1] == ("3", "1", "2")
    assert read_pedigree(file("id,dam,sire / 1.0,, / 1.1,1.0,2.0")).crosses()[-1] == ("1.1", "1.0", "2.0")


def test_minus_99_is_a_missing_covariate_and_minus_9_a_frost(file):
    found = read_environments(file("env,rain,tmin,lon / a,-99,-9,-99 / b,30,4,-93")).covariates
    assert found.fillna(0).to_dict("list") == {"rain": [0, 30], "tmin": [-9, 4], "lon": [-99, -93]}


def test_covariates_of_a_sites_years_are_named_as_the_phenotypes_are(file):
    found = read_environments(file("env,year,rain / A,2020,1 / A,2021,2"), known=["A_2020", "A_2021"])
    assert found.covariates["rain"].to_dict() == {"A_2020": 1, "A_2021": 2}
