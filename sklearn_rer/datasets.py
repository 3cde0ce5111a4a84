"""The MNIST handwritten digits, from a folder or from OpenML."""

import gzip
import math
import os
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.datasets import fetch_openml
from sklearn.utils import Bunch

from ._support.typing import Array

__all__ = ["load_mnist"]

_IMAGE_SHAPE = (28, 28)
_N_TRAIN = 60_000  # OpenML stores the training images first, then the test images
_GZIP_SIGNATURE = b"\x1f\x8b"
_IDX_UNSIGNED_BYTES = b"\x00\x00\x08"


def load_mnist(
    path: str | os.PathLike[str] | None = None, *, digits: Iterable[int] | None = None
) -> Bunch:
    """Load the MNIST handwritten digits with their standard split.

    Parameters
    ----------
    path : str or path-like, default=None
        A folder with the four IDX files ``train-images-idx3-ubyte``,
        ``train-labels-idx1-ubyte``, ``t10k-images-idx3-ubyte`` and
        ``t10k-labels-idx1-ubyte``. Each may be gzipped, and may be spelled with a dot, as in
        ``train-images.idx3-ubyte``. With None, :func:`~sklearn.datasets.fetch_openml`
        downloads the data into scikit-learn's data folder.
    digits : iterable of int, default=None
        The digits to keep, such as ``(6, 7)``. None keeps all ten. Rows stay in their order.

    Returns
    -------
    sklearn.utils.Bunch
        ``X_train`` and ``X_test``, of shape (n_images, 784) and dtype uint8, hold one flattened
        28 x 28 image a row. ``y_train`` and ``y_test``, of shape (n_images,) and dtype int64,
        hold the digits.

    Raises
    ------
    FileNotFoundError
        If the folder or one of its four files is missing.
    ValueError
        If a file is truncated, damaged or of another format.

    Examples
    --------
    >>> from sklearn_rer.datasets import load_mnist
    >>> mnist = load_mnist(digits=(6, 7))  # doctest: +SKIP
    >>> mnist.X_train.shape, mnist.X_test.shape  # doctest: +SKIP
    ((12183, 784), (1986, 784))
    """
    wanted = None if digits is None else _checked_digits(digits)
    splits = _download() if path is None else _read_folder(Path(path).expanduser())
    mnist = Bunch()
    for name, (images, labels) in splits.items():
        keep = np.full(len(labels), True) if wanted is None else np.isin(labels, wanted)
        mnist[f"X_{name}"] = images[keep].astype(np.uint8, copy=False)
        mnist[f"y_{name}"] = labels[keep].astype(np.int64, copy=False)
    return mnist


def _checked_digits(digits: Iterable[int]) -> list[int]:
    wanted = list(digits) if np.iterable(digits) else []
    if not wanted or any(digit not in range(10) for digit in wanted):
        raise ValueError(f"digits must list integers from 0 to 9, such as (6, 7); got {digits!r}.")
    return wanted


def _download() -> dict[str, tuple[Array, Array]]:
    # The default parser needs pandas, on which this package does not depend.
    images, names = fetch_openml(
        "mnist_784", version=1, return_X_y=True, as_frame=False, parser="liac-arff"
    )
    labels = names.astype(np.int64)
    return {
        "train": (images[:_N_TRAIN], labels[:_N_TRAIN]),
        "test": (images[_N_TRAIN:], labels[_N_TRAIN:]),
    }


def _read_folder(folder: Path) -> dict[str, tuple[Array, Array]]:
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is not a folder. Give the folder of the MNIST files.")
    return {"train": _read_split(folder, "train"), "test": _read_split(folder, "t10k")}


def _read_split(folder: Path, prefix: str) -> tuple[Array, Array]:
    image_file = _find(folder, f"{prefix}-images", "idx3-ubyte")
    label_file = _find(folder, f"{prefix}-labels", "idx1-ubyte")
    images, labels = _read_idx(image_file, _IMAGE_SHAPE), _read_idx(label_file, ())
    if len(images) != len(labels):
        raise ValueError(
            f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels."
        )
    return images.reshape(-1, math.prod(_IMAGE_SHAPE)), labels


def _find(folder: Path, stem: str, ending: str) -> Path:
    names = [f"{stem}{joint}{ending}{suffix}" for joint in "-." for suffix in ("", ".gz")]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise FileNotFoundError(f"{folder} lacks an MNIST file: looked for {', '.join(names)}.")


def _read_idx(file: Path, item_shape: tuple[int, ...]) -> Array:
    """Read an IDX file: a signature, the number of axes, their sizes, then one byte a value."""
    content = file.read_bytes()
    if content.startswith(_GZIP_SIGNATURE):  # not the name: browsers unpack and keep the ".gz"
        try:
            content = gzip.decompress(content)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{file} is truncated or damaged: {error}") from error

    n_axes = 1 + len(item_shape)
    header = struct.Struct(f">4s{n_axes}I")
    if len(content) < header.size:
        raise ValueError(f"{file} is truncated: it has only {len(content)} bytes.")
    signature, *shape = header.unpack_from(content)
    if signature != _IDX_UNSIGNED_BYTES + bytes([n_axes]) or tuple(shape[1:]) != item_shape:
        items = "28 x 28 images" if item_shape else "labels"
        raise ValueError(f"{file} is not an IDX file of {items}: it starts with {content[:16]!r}.")
    values = np.frombuffer(content, np.uint8, offset=header.size)
    if values.size != math.prod(shape):
        raise ValueError(
            f"{file} is truncated or damaged: its header announces {math.prod(shape)} bytes "
            f"of data, and it holds {values.size}."
        )
    return values.reshape(shape)
