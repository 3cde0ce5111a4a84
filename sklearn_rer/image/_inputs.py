"""From what users bring (rows, stacks, lists of images) to batches of float images."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._support.typing import Array
from ._settings import Settings

_MAX_CHANNELS = 4
_MAX_PIXEL = 1e30  # the sums over a cell are float32
_BATCH_VALUES = 2**16  # few enough that a batch's intermediate arrays stay in the cache
_PHOTO_SIDE = 16  # an array of shape (16+, 16+, 3) is one photo, not a stack of thin strips
# Pillow's modes whose numbers are not grey levels or red, green and blue, and what shows them so.
_SHOWN_AS = {"PA": "RGBA", "La": "LA", "RGBa": "RGBA"} | dict.fromkeys(
    ("CMYK", "HSV", "LAB", "RGBX", "YCbCr"), "RGB"
)


@dataclass(frozen=True)
class Images:
    """Checked images, kept in the caller's memory and converted a batch at a time."""

    source: Any  # a stack, dense or sparse rows, or a list of images of mixed shapes
    shape: tuple[int, ...] | None  # of each image in the source; None if they differ
    size: tuple[int, ...]  # height and width, after resizing
    dtype: type[np.floating[Any]]
    resizes: bool

    def __len__(self) -> int:
        return len(self.source) if self.shape is None else self.source.shape[0]

    @property
    def batch_size(self) -> int:
        if self.shape is None:
            return 1
        return max(1, _BATCH_VALUES // max(math.prod(self.shape), math.prod(self.size)))

    def batch(self, start: int, stop: int) -> Array:
        """C-contiguous floats of shape (n_images, height, width, channels). Not to be written."""
        if self.shape is None:
            stack = np.stack(self.source[start:stop])
        else:
            part = self.source[start:stop]
            stack = (part.toarray() if issparse(part) else part).reshape(-1, *self.shape)
        if self.resizes:
            return np.stack([_resized(image, self.size) for image in _channels_last(stack)])
        return np.ascontiguousarray(_channels_last(stack), self.dtype)


def read_images(X: Any, settings: Settings) -> Images:
    """Check X and find the images in it."""
    if _is_from_pillow(X):
        raise ValueError("X is a single image: pass it as [image].")
    if isinstance(X, list | tuple) or _is_column_of_objects(X):
        X = [np.asarray(_as_shown(item) if _is_from_pillow(item) else item) for item in X]
        if len({item.shape for item in X}) > 1:
            return _read_mixed(X, settings)
    source = _checked_pixels(X, settings)
    if source.ndim == 2:
        shape = _row_shape(source.shape[1], settings.image_shape)
    else:
        shape = source.shape[1:]
        _refuse_single_photo(source.shape, settings.image_shape)
    size = _size(shape, settings.image_shape)
    resizes = settings.resize is not None
    return Images(source, shape, settings.resize or size, _float_type([source]), resizes)


def _is_from_pillow(item: Any) -> bool:
    return hasattr(type(item), "getbands")


def _as_shown(image: Any) -> Any:
    """Convert a Pillow image to grey levels or to RGB, with its alpha if it has any."""
    if image.mode == "P":
        return image.convert()  # through its palette
    return image.convert(_SHOWN_AS[image.mode]) if image.mode in _SHOWN_AS else image


def _is_column_of_objects(X: Any) -> bool:
    """Whether X is, for example, a pandas Series with an image in each entry."""
    return getattr(X, "ndim", None) == 1 and np.asarray(X).dtype == object


def _read_mixed(items: list[Array], settings: Settings) -> Images:
    if any(item.ndim < 2 for item in items):
        raise ValueError("The rows of X differ in length. Pass images of mixed sizes unflattened.")
    images = [_checked_pixels(item[np.newaxis], settings)[0] for item in items]
    sizes = sorted({_size(image.shape, settings.image_shape) for image in images})
    resizes = settings.resize is not None
    if not resizes and len(sizes) > 1:
        raise ValueError(
            f"The images have different sizes, such as {sizes[0]} and {sizes[-1]}. "
            "Set resize=(height, width) to bring them to one."
        )
    return Images(images, None, settings.resize or sizes[0], _float_type(images), resizes)


def _checked_pixels(X: Any, settings: Settings) -> Any:
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError("X has masked pixels, which HOGTransformer cannot skip. Fill them first.")
    pixels = check_array(
        X, accept_sparse="csr", allow_nd=True, ensure_all_finite=False, input_name="X"
    )
    if pixels.dtype == object:  # check_array leaves the objects in a list as they are
        pixels = pixels.astype(np.float64)
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"Pixels must be booleans, integers or floats; got {pixels.dtype}.")
    if pixels.dtype.kind in "bu":
        return pixels
    values = pixels.data if issparse(pixels) else pixels
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if not math.isfinite(low) or not math.isfinite(high):
        raise ValueError("Input X contains NaN or infinity. HOGTransformer needs finite pixels.")
    if max(-low, high) > _MAX_PIXEL:
        raise ValueError(f"X has pixels beyond ±{_MAX_PIXEL:g}. Scale the images down.")
    if settings.transform_sqrt and low < 0:
        raise ValueError(
            f"Negative values in data, down to {low:g}: transform_sqrt=True cannot take the "
            "square root of negative pixels. Shift the images, or set transform_sqrt=False."
        )
    return pixels


def _float_type(arrays: list[Any]) -> type[np.floating[Any]]:
    """The precision in which scikit-image would work."""
    narrow = all(array.dtype.kind == "f" and array.dtype.itemsize <= 4 for array in arrays)
    return np.float32 if narrow else np.float64


def _row_shape(length: int, image_shape: tuple[int, ...] | None) -> tuple[int, ...]:
    """Shape of the image that a row of this length holds."""
    if image_shape is None:
        side = math.isqrt(length)
        if side * side == length:
            return side, side
        problem = "square images. Set image_shape=(height, width) or (height, width, channels)"
        one_too_many = side * side == length - 1
    else:
        known = abs(math.prod(image_shape))
        shape = tuple(length // known if side == -1 else side for side in image_shape)
        if math.prod(shape) == length:
            return shape
        problem = f"images of image_shape={image_shape}"
        one_too_many = math.prod(shape) == length - 1
    label = " There is one column too many: is it a label or an index?" if one_too_many else ""
    raise ValueError(
        f"X has {length} features, and rows of that length are not {problem}.{label} "
        "2-D input is always read as one flattened image a row: pass a single image as [image]."
    )


def _refuse_single_photo(shape: tuple[int, ...], image_shape: tuple[int, ...] | None) -> None:
    is_photo = len(shape) == 3 and shape[2] in (1, 3, 4) and min(shape[:2]) >= _PHOTO_SIDE
    if is_photo and image_shape is None:
        raise ValueError(
            f"X of shape {shape} looks like a single image with channels: pass it as [image]. "
            f"If it is a stack of narrow grey images, set image_shape={shape[1:]}."
        )


def _has_channels_first(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[0] <= _MAX_CHANNELS < shape[2]


def _size(shape: tuple[int, ...], image_shape: tuple[int, ...] | None) -> tuple[int, ...]:
    """Height and width of an image of this shape."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(
            f"An image in X has shape {shape}. Expected (height, width) or "
            "(height, width, channels), with no empty axis."
        )
    size = shape[1:] if _has_channels_first(shape) else shape[:2]
    if image_shape is not None:
        found = size if len(image_shape) == 2 else shape
        if len(found) != len(image_shape) or any(
            side not in (actual, -1) for side, actual in zip(image_shape, found, strict=True)
        ):
            raise ValueError(f"An image in X has shape {shape}, but image_shape={image_shape}.")
    elif len(shape) == 3 and min(shape[0], shape[2]) > _MAX_CHANNELS:
        raise ValueError(
            f"An image in X has shape {shape}, and it is unclear which axis holds the channels. "
            f"With more than {_MAX_CHANNELS}, put them last and set "
            "image_shape=(height, width, channels)."
        )
    return size


def _channels_last(stack: Array) -> Array:
    if stack.ndim == 3:
        return stack[..., np.newaxis]
    return np.moveaxis(stack, 1, -1) if _has_channels_first(stack.shape[1:]) else stack


def _resized(image: Array, size: tuple[int, ...]) -> Array:
    """Interpolate in float64, on pixels that span a range of 1 whatever their units.

    Smoothing leaves traces of every faintness, so the blocks' ε must scale with the pixels.
    """
    from skimage.transform import resize

    image = np.array(image, np.float64, order="C")
    image /= max(np.ptp(image[..., channel]) for channel in range(image.shape[2])) or 1
    if image.shape[:2] == size:
        return image
    # Grey images go in as 2-D, which halves the interpolation's work.
    return resize(image[..., 0] if image.shape[2] == 1 else image, size).reshape(*size, -1)
