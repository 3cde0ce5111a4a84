"""The README's first example, on the package as its users install it. Needs a package index."""

import doctest
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="POSIX paths")]
CHECKOUT = Path(__file__).parents[1]
NOBODY = 65534


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, folder):
    """Make an environment with no extras, and return its interpreter."""
    venv.create(folder, with_pip=True, symlinks=True)
    python = folder / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-compile", requirement, cwd=folder)
    return python


def assert_example_runs(python, folder, env=None, **options):
    """Run the example in `folder`, which must also hold the package that it imports."""
    options |= {"cwd": folder, "env": env or {}}
    location = run(python, "-c", "import sklearn_rer; print(sklearn_rer.__file__)", **options)
    assert Path(location.strip()).is_relative_to(folder)
    flags = ["-o", "ELLIPSIS", "-o", "NORMALIZE_WHITESPACE"]
    run(python, "-m", "doctest", *flags, folder.parent / "example.txt", **options)


def copy_interpreter(folder):
    """Return a copy of Python and its variables: root's own may lie where no one else can read."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    unused = shutil.ignore_patterns("site-packages", "test", "config-*", "__pycache__")
    shutil.copytree(stdlib, folder / sys.platlibdir / stdlib.name, ignore=unused)
    for library in Path(sysconfig.get_config_var("LIBDIR")).glob("libpython*.so*"):
        shutil.copy(library, folder)
    python = shutil.copy(sys.executable, folder / "python")
    return python, {"PYTHONHOME": str(folder), "LD_LIBRARY_PATH": str(folder)}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture
def folder():
    """A place for an environment, beside the example. Other users cannot enter tmp_path."""
    blocks = (CHECKOUT / "README.md").read_text("utf-8").split("```")[1::2]
    example = next(block for block in blocks if ">>>" in block)
    assert any(step.want for step in doctest.DocTestParser().get_examples(example))
    with tempfile.TemporaryDirectory() as name:
        parent = Path(name).resolve()
        (parent / "example.txt").write_text(example, "utf-8")
        yield parent / "environment"


def test_wheel_holds_the_typed_package_alone(wheel):
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {str(path.relative_to(CHECKOUT)) for path in CHECKOUT.glob("sklearn_rer/**/*.py")}
    assert shipped == sources | {"sklearn_rer/py.typed"}


def test_wheel(wheel, folder):
    assert_example_runs(install(wheel, folder), folder)


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="not a git checkout")
def test_git_url(folder):
    assert_example_runs(install(f"git+{CHECKOUT.as_uri()}", folder), folder)


def test_read_only_install_without_a_home(wheel, folder):
    python, env, user = install(wheel, folder), {}, {}
    if os.geteuid() == 0:  # root can write anywhere
        python, env = copy_interpreter(folder / "interpreter")
        env["PYTHONPATH"] = str(next(folder.glob("lib/python*/site-packages")))
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    env["HOME"] = str(folder / "home")
    run("chmod", "-R", "a=rX", folder.parent)  # which passes over symbolic links

    assert_example_runs(python, folder, env, **user)
    assert not list(folder.rglob("*.nbi")), "numba could write its cache"
