import gzip
import inspect
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import fetch_openml

from sklearn_rer.datasets import load_mnist

RNG = np.random.default_rng(0)
SAMPLE = {
    "X_train": RNG.integers(256, size=(20, 784), dtype=np.uint8),
    "y_train": np.arange(20) % 10,
    "X_test": RNG.integers(256, size=(10, 784), dtype=np.uint8),
    "y_test": np.arange(10)[::-1],
}
TRAIN_IMAGES = "train-images-idx3-ubyte"


def idx_bytes(values):
    sizes = np.array(values.shape, ">u4").tobytes()
    return bytes([0, 0, 8, values.ndim]) + sizes + values.astype(np.uint8).tobytes()


def write_folder(folder, joint="-", suffix="", pack=bytes):
    for split, prefix in [("train", "train"), ("test", "t10k")]:
        images = idx_bytes(SAMPLE[f"X_{split}"].reshape(-1, 28, 28))
        labels = idx_bytes(SAMPLE[f"y_{split}"])
        (folder / f"{prefix}-images{joint}idx3-ubyte{suffix}").write_bytes(pack(images))
        (folder / f"{prefix}-labels{joint}idx1-ubyte{suffix}").write_bytes(pack(labels))
    return folder


def assert_holds(mnist, expected):
    assert mnist.keys() == expected.keys()
    for name, values in mnist.items():
        assert_array_equal(values, expected[name])
        assert values.dtype == (np.uint8 if name.startswith("X") else np.int64)
        assert values.flags.writeable


@pytest.mark.parametrize("joint", "-.")
@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_spelling_and_packing(tmp_path, joint, suffix, pack):
    assert_holds(load_mnist(str(write_folder(tmp_path, joint, suffix, pack))), SAMPLE)


def test_a_subfolder_with_the_name_of_a_file_is_passed_over(tmp_path):
    (tmp_path / TRAIN_IMAGES).mkdir()
    assert_holds(load_mnist(write_folder(tmp_path, joint=".")), SAMPLE)


@pytest.mark.parametrize("digits", [(6, 7), [7, 6, 6], {6, 7}, range(6, 8), np.array([6, 7])])
def test_digits_select_rows_in_their_order(tmp_path, digits):
    rows = {"train": [6, 7, 16, 17], "test": [2, 3]}
    expected = {name: values[rows[name[2:]]] for name, values in SAMPLE.items()}
    assert_holds(load_mnist(write_folder(tmp_path), digits=digits), expected)


@pytest.mark.parametrize("digits", [(), (6, 10), (-1,), "67", ("6", "7"), (6.5,), 6])
def test_bad_digits(tmp_path, digits):
    with pytest.raises(ValueError, match="digits must list integers from 0 to 9"):
        load_mnist(write_folder(tmp_path), digits=digits)


def test_missing_file_or_folder(tmp_path):
    (write_folder(tmp_path) / "t10k-labels-idx1-ubyte").unlink()
    with pytest.raises(FileNotFoundError, match="looked for t10k-labels-idx1-ubyte"):
        load_mnist(tmp_path)
    for path in (tmp_path / "absent", tmp_path / TRAIN_IMAGES):
        with pytest.raises(FileNotFoundError, match="is not a folder"):
            load_mnist(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("length", [0, 1, 3, 15, 16, 1000, -784, -1])
def test_truncated_file(tmp_path, pack, length):
    file = write_folder(tmp_path, pack=pack) / TRAIN_IMAGES
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(ValueError, match=f"{TRAIN_IMAGES} is truncated"):
        load_mnist(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: good + b"\0", "damaged"),
        (lambda good: gzip.compress(good)[:10] + b"\xff" * 50, "damaged"),
        (lambda good: gzip.compress(good)[:-8] + bytes(8), "damaged"),
        (lambda good: b"<!DOCTYPE html><title>Not found</title>", "not an IDX file.*DOCTYPE"),
        (lambda good: idx_bytes(np.arange(20)), "not an IDX file of 28 x 28 images"),
        (lambda good: idx_bytes(np.ones((20, 8, 8))), "not an IDX file of 28 x 28 images"),
        (lambda good: idx_bytes(np.ones((19, 28, 28))), "19 images, but .* 20 labels"),
    ],
)
def test_wrong_content(tmp_path, spoil, message):
    file = write_folder(tmp_path) / TRAIN_IMAGES
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(ValueError, match=message):
        load_mnist(tmp_path)


def test_download_has_the_same_dtypes_and_split():
    position = np.arange(70_000)
    pixels = np.broadcast_to((position % 251.0)[:, None], (70_000, 784))
    names = (position % 10).astype(str).astype(object)  # OpenML's labels are strings
    with mock.patch("sklearn_rer.datasets.fetch_openml", return_value=(pixels, names)) as fetch:
        mnist = load_mnist(digits=[7])

    train, test = position[7:60_000:10], position[60_007::10]
    expected = {"X_train": pixels[train], "X_test": pixels[test]}
    assert_holds(mnist, expected | {"y_train": train % 10, "y_test": test % 10})
    asked = inspect.signature(fetch_openml).bind(*fetch.call_args.args, **fetch.call_args.kwargs)
    assert asked.arguments["name"] == "mnist_784"
    assert asked.arguments["parser"] == "liac-arff"  # the one that works without pandas


def test_real_mnist_has_the_counts_of_the_paper(mnist_folder):
    mnist = load_mnist(mnist_folder, digits=(6, 7))
    assert mnist.X_train.shape == (12_183, 784)
    assert mnist.X_test.shape == (1_986, 784)
    assert set(mnist.y_train) == set(mnist.y_test) == {6, 7}
