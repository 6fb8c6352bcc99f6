import numpy as np
import pandas as pd
import pytest

from headrow import journal
from headrow.errors import InputError
from headrow.io.kinship import read_kinship

MATRIX = [[2, 0.5, 0.1], [0.5, 1.5, 0.2], [0.1, 0.2, 1]]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "k.txt").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_kinship(tmp_path / "k.txt")

    return read


def with_smallest_eigenvalue(smallest):
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    return pd.DataFrame(vectors * [smallest, 0, 1, 2, 5, 10] @ vectors.T, list("ABCDEF"), list("ABCDEF"))


@pytest.mark.parametrize(
    "text",
    [
        ",775,B-1,C / 775,2,.5,.1 / B-1,.5,1.5,.2 / C,.1,.2,1",
        "line,C,775,B-1 / 775,.1,2,.5 / B-1,.2,.5,1.5 / C,1,.1,.2",
        '"X775" "B.1" "C" / "775" 2 .5 .1 / "B-1" .5 1.5 .2 / "C" .1 .2 1',
        "775,B-1,C / 2,.5,.1 / .5,1.5,.2 / .1,.2,1",
        ",775,B-1,C / 1,2,.5,.1 / 2,.5,1.5,.2 / 3,.1,.2,1",
        ",V1,V2,V3 / 775,2,.5,.1 / B-1,.5,1.5,.2 / C,.1,.2,1",
        "3\t\t\t / 775\t2\t.5\t.1 / B-1\t.5\t1.5\t.2 / C\t.1\t.2\t1",
        "##Matrix_Type=Centered_IBS / 3 / 775\t2\t.5\t.1 / B-1\t.5\t1.5\t.2 / C\t.1\t.2\t1",
        ",,775,B-1,,C / ,775,2,0.5,,0.1 / ,B-1,0.5,1.5,,0.2 / ,C,0.1,0.2,,1",
        "line;775;B-1;C / 775;2;0,5;1E-1 / B-1;0,5;1,500;0,2 / C;0,1;0,2;1",
        "775   2  .5  .1 / B-1  .5 1.5  .2 / C    .1  .2   1",
    ],
)
def test_layouts_give_the_same_matrix(read, text):
    kinship = read(text)
    assert kinship.lines.tolist() == ["775", "B-1", "C"]
    np.testing.assert_allclose(kinship.matrix, MATRIX)


def test_names_that_look_like_placeholders_are_kept_when_both_sides_have_them(read):
    assert read("line,V1,V2 / V1,1,0 / V2,0,1").lines.tolist() == ["V1", "V2"]
    assert read(",X2,X1 / 1,0,1 / 2,3,0").matrix.tolist() == [[1, 0], [0, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2,.5,.1 / .5,1.5,.2 / .1,.2,1", "no line names"),
        ("V1,V2 / 2,.5 / .5,1", "no line names"),
        (",V1,V2 / 1,2,.5 / 2,.5,1", "no line names"),
        (",0,1 / 0,2,.5 / 1,.5,1", "no line names"),
        ("line,A,B / A,1,.5 / B,.2,1", "not symmetric: 'A' with 'B' is 0.5, but 0.2"),
        ("line,A,B / A,0,.5 / B,.5,0", "distances"),
        ("line,A,B / A,1,2 / B,2,1", "negative eigenvalue"),
        ("line,A,B / A,1,NA / B,.5,1", "no kinship of 'A' with 'B'"),
        ("line,A,B / A,1,.5 / B,-999,1", "no kinship of 'B' with 'A'"),
        ("line,A,B / A,1,.5 / B,half,1", "row 3, column 'A': found the text 'half'"),
        ("line,A,B / A,1,.5 / Z,.5,1", "rows 'Z' have no column"),
        ("line,A,A / A,1,.5 / A,.5,1", "'A' more than once"),
        ("line,A,B,C / A,2,.5,.1 / B,.5,1.5,.2", "not a square"),
        ("line,1,2,3 / 1,2,.5,.1 / 2,.5,1.5,.2", "not a square"),
        ("A,2,.5,.1 / B,.5,1.5,.2", "not a square"),
        ("line,env,GY / A,Ames,1 / B,Ames,2", "not a square"),
    ],
)
def test_what_is_no_kinship_is_refused(read, text, message):
    with pytest.raises(InputError, match=f"k.txt.*{message}"):
        read(text)


def test_a_frame_needs_names():
    assert read_kinship(pd.DataFrame(MATRIX, [7, 5, 6], [7, 5, 6])).lines.tolist() == ["7", "5", "6"]
    with pytest.raises(InputError, match="no line names"):
        read_kinship(pd.DataFrame(MATRIX))


def test_negative_eigenvalues_are_clipped_up_to_one_percent():
    singular = with_smallest_eigenvalue(0)
    with journal.recording() as record:
        np.testing.assert_allclose(read_kinship(singular).matrix, singular, atol=1e-14)
        assert not record.notes
        np.testing.assert_allclose(read_kinship(with_smallest_eigenvalue(-0.09)).matrix, singular, atol=1e-12)
        assert "0.9% of the largest" in record.notes[0]
    with pytest.raises(InputError, match=r"1.1% of the largest"):
        read_kinship(with_smallest_eigenvalue(-0.11))


def test_blocks_are_by_position():
    kinship = read_kinship(pd.DataFrame(MATRIX, list("ABC"), list("ABC")))
    assert kinship.block(np.array([2, 0]), np.array([1])).tolist() == [[0.2], [0.5]]
    assert kinship.diagonal(np.array([2, 0])).tolist() == [1, 2]
