import numpy as np
import pandas as pd
import pytest
from marker_files import panel, write

import headrow
from headrow.errors import InputError


def test_kinship_saves_what_it_returns_and_reads_it_back(tmp_path):
    markers = panel(40, 200, linked=True)
    result = headrow.kinship(markers=write(markers, tmp_path, "calls.vcf"), clusters=3)
    result.save(tmp_path / "out", report=False)
    assert result.kinship.index.tolist() == result.structure["line"].tolist() == markers.lines.tolist()
    assert set(result.structure["cluster"]) == {1, 2, 3}
    frequency = np.nanmean(markers.dosages(), axis=0) / 2
    np.testing.assert_allclose(result.marker_qc["frequency"], frequency, atol=1e-6)
    assert result.marker_qc["kept"].tolist() == (np.abs(frequency - 0.5) <= 0.45001).tolist()

    again = headrow.kinship(kinship=tmp_path / "out" / "kinship.csv", clusters=3)
    pd.testing.assert_frame_equal(again.kinship, result.kinship, atol=1e-6)
    assert again.marker_qc is None


def test_imputation_accuracy_is_in_the_answer(tmp_path):
    result = headrow.kinship(markers=write(panel(60, 75, linked=True), tmp_path, "dosages.csv"), impute="knn")
    assert f"knn got {1 - result.imputation['error_rate'][0]:.1%}" in result.answer[-1]


def test_a_pedigree_alone_or_with_markers(tmp_path):
    pedigree = pd.DataFrame(
        {"line": ["child", "grandchild"], "parent1": ["Pearl-0", "child"], "parent2": ["far", "Pearl-1"]}
    )
    assert headrow.kinship(pedigree=pedigree).kinship.loc["grandchild", "Pearl-0"] == 0.25
    result = headrow.kinship(pedigree=pedigree, markers=write(panel(), tmp_path, "dosages.csv"))
    assert (len(result.kinship), len(result.marker_qc)) == (33, 60)


def test_no_input_is_refused():
    with pytest.raises(InputError, match="--markers"):
        headrow.kinship()


def test_a_large_kinship_in_single_precision_has_the_same_six_digits(tmp_path, monkeypatch):
    path = write(panel(60, 400, linked=True), tmp_path, "dosages.csv")
    exact = headrow.kinship(markers=path)
    monkeypatch.setattr("headrow.commands.kinship.LARGE_PRODUCT", 0)
    single = headrow.kinship(markers=path)
    np.testing.assert_allclose(single.kinship, exact.kinship, rtol=0, atol=2e-6)
    pd.testing.assert_frame_equal(single.structure, exact.structure, atol=1e-4, check_dtype=False)
