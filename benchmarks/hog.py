"""HOGTransformer against a loop over scikit-image's hog and against OpenCV, on one thread."""

import cv2
import numpy as np
from _common import argument_parser, best_seconds, report
from skimage import data
from skimage.feature import hog

from sklearn_rer.datasets import load_mnist
from sklearn_rer.image import HOGTransformer

PAPER = {"pixels_per_cell": (4, 4), "cells_per_block": (2, 2), "block_norm": "L2"}
PEDESTRIANS = {"pixels_per_cell": (8, 8), "cells_per_block": (2, 2), "block_norm": "L2-Hys"}


def compare(work, ours, peer, peer_name, target):
    our_seconds, peer_seconds = best_seconds(ours), best_seconds(peer, repeats=2)
    ratio = peer_seconds / our_seconds
    measured = f"{ratio:.1f}x {peer_name}, {our_seconds:.4f} s against {peer_seconds:.3f} s"
    report(work, measured, f"{target}x", ratio >= target)


def against_skimage(work, images, params, target):
    def ours():
        return HOGTransformer(**params).fit_transform(images)

    def peer():
        axis = -1 if images.ndim == 4 else None
        return [hog(image, channel_axis=axis, **params) for image in images]

    np.testing.assert_allclose(ours(), peer(), rtol=0, atol=1e-6)
    compare(work, ours, peer, "scikit-image", target)


def against_opencv(work, digits, target):
    """The same windows, blocks, cells and bins; OpenCV interpolates its votes, so values differ."""
    cv2.setNumThreads(1)
    opencv = cv2.HOGDescriptor((28, 28), (8, 8), (4, 4), (4, 4), 9)
    compare(
        work,
        lambda: HOGTransformer().fit_transform(digits),
        lambda: [opencv.compute(digit) for digit in digits],
        "OpenCV",
        target,
    )


def crops(photo, height, width, count):
    corners = np.random.default_rng(0).integers(len(photo) - max(height, width), size=(count, 2))
    return np.stack([photo[top : top + height, left : left + width] for top, left in corners])


def main():
    folder = argument_parser(__doc__).parse_args().mnist
    digits = load_mnist(folder, digits=(6, 7)).X_train.reshape(-1, 28, 28)
    work = f"HOG of {len(digits):,} sixes and sevens"
    against_skimage(work, digits, PAPER, target=40)
    against_opencv(work, digits, target=2)

    for kind, photo in [("grey", data.camera()), ("colour", data.astronaut())]:
        for height, width, count in [(128, 64, 200), (256, 256, 25)]:
            images = crops(photo, height, width, count)
            for params in (PAPER, PEDESTRIANS):
                cell = params["pixels_per_cell"][0]
                work = f"HOG of {count} {kind} {height}x{width} photos, {cell}x{cell} cells"
                against_skimage(work, images, params, target=5)


if __name__ == "__main__":
    main()
