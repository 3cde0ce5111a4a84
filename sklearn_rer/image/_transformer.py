"""The scikit-learn face of the descriptor."""

import math
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._support.state import stored
from .._support.typing import Array
from .._support.workers import workers
from ._descriptor import Descriptor
from ._inputs import Images, read_images
from ._settings import Settings

_MAX_OUTPUT_GIB = 64


@stored("sklearn_rer")
class HOGTransformer(TransformerMixin, BaseEstimator):
    """Describe images by histograms of oriented gradients (HOG).

    The values are those of :func:`skimage.feature.hog`, computed for many images at once. The
    defaults turn a 28 x 28 digit into 1,296 features. Nothing is learned from the pixels: ``fit``
    records the size of the images and the names of the columns, and ``transform`` works without it.

    Parameters
    ----------
    image_shape : tuple of int, default=None
        The shape of the image in each row of a 2-D ``X``: (height, width) or
        (height, width, channels). One entry may be -1, as in :func:`numpy.reshape`. With None,
        rows are square grey images. Stacks of images need none, but must agree with it.
    orientations : int, default=9
        The number of bins between 0 and 180 degrees.
    pixels_per_cell : tuple of int, default=(4, 4)
        Rows and columns of pixels in a cell. Pixels that fill no whole cell cast no vote.
    cells_per_block : tuple of int, default=(2, 2)
        Rows and columns of cells in a block. Blocks lie one cell apart.
    block_norm : {"L1", "L1-sqrt", "L2", "L2-Hys"}, default="L2"
        How each block is normalised.
    transform_sqrt : bool, default=False
        Whether to take the square root of the pixels first. They must not be negative then.
    edges : {"zero", "one_sided"}, default="zero"
        The difference across the border of the image: zero, as in scikit-image, or that between
        the border pixel and its one neighbour.
    resize : tuple of int, default=None
        Height and width to which :func:`skimage.transform.resize` first brings each image,
        scaled so that its pixels span a range of 1. With it, ``X`` may hold images of mixed sizes.
    n_jobs : int, default=None
        The number of threads; -1 uses all cores. The result does not depend on it.

    Attributes
    ----------
    image_size_ : tuple of int
        Height and width of the images, after resizing.
    n_features_in_ : int
        The number of values in one image of ``X``. Absent after a fit on mixed shapes.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the columns, if ``X`` had string names.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_rer.image import HOGTransformer
    >>> digits = load_digits()
    >>> HOGTransformer().fit_transform(digits.data).shape  # rows of 64 pixels: one block each
    (1797, 36)
    >>> HOGTransformer(resize=(28, 28)).fit_transform(digits.images[:5]).shape
    (5, 1296)
    """

    def __init__(
        self,
        image_shape: tuple[int, ...] | None = None,
        *,
        orientations: int = 9,
        pixels_per_cell: tuple[int, int] = (4, 4),
        cells_per_block: tuple[int, int] = (2, 2),
        block_norm: str = "L2",
        transform_sqrt: bool = False,
        edges: str = "zero",
        resize: tuple[int, int] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.image_shape = image_shape
        self.orientations = orientations
        self.pixels_per_cell = pixels_per_cell
        self.cells_per_block = cells_per_block
        self.block_norm = block_norm
        self.transform_sqrt = transform_sqrt
        self.edges = edges
        self.resize = resize
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the images and record their size.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            The images, in any form that :meth:`transform` takes.
        y : None
            Ignored.

        Returns
        -------
        HOGTransformer
            This transformer.
        """
        _, images = self._read(X)
        self._record(X, images)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit and transform, reading the images once.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            The images, in any form that :meth:`transform` takes.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_images, n_features_out)
            One descriptor a row.
        """
        settings, images = self._read(X)
        features = _describe(images, settings)
        self._record(X, images)
        return features

    def transform(self, X: Any) -> Array:
        """Compute the descriptor of each image.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            Flattened rows, of shape (n_images, n_pixels); a grey stack, of shape
            (n_images, height, width); a colour stack, with the channels last or first; or a list
            of arrays or of Pillow images in any mode. 2-D input is always rows, so pass a single
            image as ``[image]``.

        Returns
        -------
        ndarray of shape (n_images, n_features_out)
            One descriptor a row: float32 for float32 and float16 images, otherwise float64.
        """
        settings, images = self._read_as_in_fit(X)
        return _describe(images, settings)

    def visualize(self, X: Any) -> Array:
        """Draw each image's cell histograms, as scikit-image does.

        A cell shows one stroke for each orientation, as bright as its bin before normalisation.
        The drawing always takes ``edges="zero"``, and needs cells of at least 4 x 4 pixels.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            The images, in any form that :meth:`transform` takes.

        Returns
        -------
        ndarray of shape (n_images, height, width)
            Grey pictures, for ``imshow``.
        """
        from skimage.feature import hog

        settings, images = self._read_as_in_fit(X)
        if min(settings.pixels_per_cell) < 4:
            raise ValueError("Strokes need room: set pixels_per_cell to at least (4, 4) to draw.")
        pictures = _allocate((len(images), *images.size), images.dtype)
        for index in range(len(images)):
            _, pictures[index] = hog(
                images.batch(index, index + 1)[0],
                settings.orientations,
                settings.pixels_per_cell,
                settings.cells_per_block,
                visualize=True,
                transform_sqrt=settings.transform_sqrt,
                channel_axis=-1,
            )
        return pictures

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name each feature by its block, its cell in the block and its bin.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_features_out,)
            Names such as ``"hog_block2_5_cell0_1_bin8"``, with the row before the column.
        """
        if not hasattr(self, "image_size_"):
            raise NotFittedError("The feature names depend on the size of the images: call fit.")
        if input_features is not None:
            seen = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(input_features, seen):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(seen) != getattr(self, "n_features_in_", len(seen)):
                raise ValueError(
                    f"input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(seen)}."
                )
        layout = Settings.checked(self.__dict__).layout(self.image_size_)
        places = product(*map(range, layout))
        return np.array(["hog_block{}_{}_cell{}_{}_bin{}".format(*at) for at in places], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        # This tag promises rows of any length, and by default they must be square images.
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.three_d_array = True
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = bool(self.transform_sqrt)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any) -> tuple[Settings, Images]:
        settings = Settings.checked(self.__dict__)
        images = read_images(X, settings)
        settings.layout(images.size)  # refuses images smaller than a block
        return settings, images

    def _read_as_in_fit(self, X: Any) -> tuple[Settings, Images]:
        if not hasattr(self, "image_size_"):
            return self._read(X)
        if _is_table(X):
            validate_data(self, X, skip_check_array=True, reset=False)
        settings, images = self._read(X)
        if images.size != self.image_size_:
            raise ValueError(
                f"X has images of size {images.size}, but HOGTransformer was fitted on size "
                f"{self.image_size_}. Set resize to admit other sizes, or image_shape for rows."
            )
        return settings, images

    def _record(self, X: Any, images: Images) -> None:
        """Set the fitted attributes. This comes last, so a failed refit keeps the earlier fit."""
        if _is_table(X):
            validate_data(self, X, skip_check_array=True)
        else:
            self.__dict__.pop("feature_names_in_", None)
        if images.shape is None:
            self.__dict__.pop("n_features_in_", None)
        else:
            self.n_features_in_ = math.prod(images.shape)
        self.image_size_ = images.size


def _is_table(X: Any) -> bool:
    return len(getattr(X, "shape", ())) == 2


def _describe(images: Images, settings: Settings) -> Array:
    features = _allocate((len(images), math.prod(settings.layout(images.size))), images.dtype)
    descriptor = Descriptor(settings, images.size)
    step = images.batch_size

    def describe_batch(start: int) -> None:
        descriptor.describe(images.batch(start, start + step), features[start : start + step])

    with workers(settings.n_jobs) as threads:
        threads.run(describe_batch, range(0, len(images), step))
    return features


def _allocate(shape: tuple[int, ...], dtype: type[np.floating[Any]]) -> Array:
    gib = math.prod(shape) * np.dtype(dtype).itemsize / 2**30
    needs = f"The output, of shape {shape}, needs {gib:,.1f} GiB"
    hint = "Use larger pixels_per_cell or a smaller resize, or transform fewer images at a time."
    if gib > _MAX_OUTPUT_GIB:
        raise ValueError(f"{needs}, above the limit of {_MAX_OUTPUT_GIB} GiB. {hint}")
    try:
        return np.empty(shape, dtype)
    except MemoryError as error:
        raise MemoryError(f"{needs} of memory. {hint}") from error
