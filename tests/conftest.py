import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mnist_folder():
    default = Path(__file__).parents[2] / "shared" / "data" / "mnist"
    folder = Path(os.environ.get("MNIST_FOLDER", default))
    if not folder.is_dir():
        pytest.skip("set MNIST_FOLDER to a folder with the four MNIST files")
    return folder
