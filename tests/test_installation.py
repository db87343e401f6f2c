"""The package works as users install it, away from this checkout."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(sys.platform == "win32", reason="it relies on POSIX permissions"),
]

ROOT = Path(__file__).parent.parent
COMPILING = "compiling its engines"
# Only the tree kernels, as compiling is the slow part of these tests.
FIT = """
import ensemblage
model = ensemblage.learners.CARTRegressor().fit([[1], [2], [3], [4]], [0, 0, 8, 8])
print(ensemblage.__file__, *model.predict([[0], [9]]))
"""
# Root may write anywhere. This gives up the capabilities that let it, for one process.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def output(*command, **options):
    run = subprocess.run(command, capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stdout + run.stderr
    return run


def user(home, **more):
    """The environment of someone who has nothing of this checkout."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "MPLBACKEND": "Agg", **more}


def installed(folder, requirement):
    """The scripts of a new environment, which borrows the dependencies of this one."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    output(*pip, "install", "--no-deps", "--ignore-installed", requirement)
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return folder / "bin", packages / "ensemblage"


def sources(package):
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in files if path.is_file()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files that make the package, as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Package"]):
        output("git", *command, cwd=folder, env=user(folder))
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_runs_the_demo_and_a_git_url_installs_the_same(wheel, repository, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    scripts, package = installed(tmp_path / "wheel", wheel)
    from_git, its_package = installed(tmp_path / "git", f"git+{repository.as_uri()}")
    assert sources(package) == sources(its_package) == sources(repository / "src/ensemblage")

    first = output(scripts / "ensemblage", "demo", cwd=home, env=user(home))
    assert "super_learner" in first.stdout
    assert list(package.glob("kernels/__pycache__/*.nbi"))  # so it was this copy that ran
    # The files are the same, so the second may have the kernels that the first compiled.
    shutil.copytree(package / "kernels", its_package / "kernels", dirs_exist_ok=True)
    second = output(from_git / "ensemblage", "demo", cwd=home, env=user(home))
    assert "super_learner" in second.stdout


def test_two_processes_compile_at_once_and_leave_a_cache_that_works(wheel, tmp_path):
    scripts, package = installed(tmp_path / "env", wheel)
    command, options = [scripts / "python", "-c", FIT], {"cwd": tmp_path, "env": user(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    expected = f"{package / '__init__.py'} 0.0 8.0\n"
    for process in [subprocess.Popen(command, **options, **pipes) for _ in range(2)]:
        printed, notice = process.communicate()
        assert printed == expected, notice
        assert COMPILING in notice
    later = output(*command, **options)
    assert (later.stdout, later.stderr) == (expected, "")


def test_a_read_only_installation_and_home_folder_still_fit(wheel, tmp_path):
    is_root = os.geteuid() == 0
    if is_root and (not shutil.which("setpriv") or subprocess.call([*WITHOUT_PRIVILEGE, "true"])):
        pytest.skip("root cannot give up its right to write here")
    locked = tmp_path / "locked"
    scripts, package = installed(locked / "env", wheel)
    before = set(locked.rglob("*"))
    output("chmod", "-R", "a-w", locked)
    try:
        command = [*WITHOUT_PRIVILEGE * is_root, scripts / "python", "-c", FIT]
        run = output(*command, cwd=locked, env=user(locked))
    finally:
        output("chmod", "-R", "u+w", locked)
    assert run.stdout == f"{package / '__init__.py'} 0.0 8.0\n"
    assert set(locked.rglob("*")) == before
