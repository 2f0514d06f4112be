"""The layouts in which matrices and their labels are published. Each is read right, or names the option for it."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

from geomnn.data import read_own_matrices

MATRICES = np.eye(2) * np.arange(1.0, 7)[:, None, None]
CLASSES = [0, 1, 1, 0, 0, 1]


@pytest.fixture
def labels(tmp_path):
    def read(content, **options):
        (tmp_path / "y.csv").write_text(content)
        return read_own_matrices(MATRICES, tmp_path / "y.csv", **options)

    return read


@pytest.mark.parametrize("name", ["label", "movement", None])
@pytest.mark.parametrize("values", [CLASSES, list("abbaab")], ids=["numbers", "text"])
def test_labels_from_a_series(labels, name, values):
    assert labels(pd.Series(values, name=name).to_csv(), label=name).labels.tolist() == CLASSES
    assert labels(pd.Series(values, name=name).to_csv()).labels.tolist() == CLASSES


def test_the_header_0_shifts_no_label_unseen(labels):
    whole, short = (pd.Series(values).to_csv(index=False) for values in (CLASSES, CLASSES[:5]))
    with pytest.raises(ValueError, match="--header"):
        labels(whole)
    assert labels(whole, header=True).labels.tolist() == CLASSES
    with pytest.raises(ValueError, match="5 labels, for the 6 matrices"):
        labels(short, header=True)
    with pytest.raises(ValueError, match="--header"):
        labels("0\n1\n2\n2\n1\n1\n")
    # These are also the bytes of six labels without a header.
    assert "pandas' header" in " ".join(labels(short).notes)


@pytest.fixture
def folder(tmp_path):
    def read(pattern, homes=("move", "rest"), **options):
        for home in homes:
            for number in range(4):
                half, bit = divmod(number, 2)
                path = tmp_path / pattern.format(home=home, number=number, half=half, bit=bit, side="lr"[bit])
                path.parent.mkdir(parents=True, exist_ok=True)
                np.save(path, np.eye(2))
        return read_own_matrices(tmp_path, **options)

    return read


@pytest.mark.parametrize(
    "pattern",
    [
        "{home}/trial_{number}",
        "{home}/{number}",
        "{home}/s{number}_cov",
        "train/{home}/trial_{number}",
        "{number}_{home}",
    ],
)
def test_a_folder_for_each_class(folder, pattern):
    found = folder(pattern)
    assert found.classes == ["move", "rest"]
    assert all(found.classes[label] in name for name, label in zip(found.names, found.labels, strict=True))


def test_a_folder_for_each_subject(folder):
    found = folder("{home}/{number}_{side}", ["ann", "bob"], groups="folder")
    assert (found.classes, found.groups.tolist()) == (["l", "r"], [0] * 4 + [1] * 4)


def test_a_folder_with_two_readings_names_the_option(folder):
    with pytest.raises(ValueError, match="--label-from"):
        folder("{home}/s{half}_{bit}")
    assert folder("{home}/s{half}_{bit}", label_from="name").classes == ["0", "1"]
    assert folder("{home}/s{half}_{bit}", label_from="folder").classes == ["move", "rest"]


def test_folders_within_folders(folder):
    assert "--label folder" in " ".join(folder("{home}/{side}/{number}").notes)
    found = folder("{home}/{side}/{number}", label="folder")
    assert (found.classes, found.notes) == (["move", "rest"], [])
    assert len(folder("{home}/.backup/{number}", label="folder").names) == 8


def test_folders_of_a_split_are_not_pooled_unseen(folder):
    assert "--split folder" in " ".join(folder("{home}/{side}/{number}", ["train", "test"]).notes)


def test_a_number_that_counts_no_files_is_the_class(folder):
    found = folder("{home}/00{number}_{bit}", ["ann", "bob"])
    assert (found.classes, found.labels.tolist()) == (["0", "1"], [0, 1] * 4)
    assert "--label-from" in found.notes[0]


def test_matrices_without_labels(folder):
    assert folder("{home}{number}", labelled=False).labels.tolist() == [-1] * 8
    assert read_own_matrices(MATRICES, labelled=False).classes == []
    with pytest.raises(ValueError, match=re.escape("must end in _<label>.npy")):
        folder("{home}{number}")


def test_sparse_tensors():
    assert np.array_equal(read_own_matrices(torch.tensor(MATRICES).to_sparse(), CLASSES).matrices, MATRICES)
