"""The program as a process: its help, and Ctrl-C."""

import signal
import subprocess
import sys

import pytest

STUCK_IN_COMPILED_CODE = """
import hashlib
from ensemblage.cli.interruption import stopping_promptly
with stopping_promptly():
    print(flush=True)
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)
"""
WRITING = """
import time
from ensemblage.cli.interruption import stopping_promptly
from ensemblage.core.atomic import replacing
with stopping_promptly(), replacing("out.csv") as draft:
    draft.write_text("half")
    print(flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("name", ["", "fit", "predict", "validate", "show", "demo"])
def test_every_help_has_an_example(command, name):
    assert f"  ensemblage {name}" in command(f"{name} --help").out.split("Example")[1]


def test_help_imports_nothing_heavy():
    arguments = [sys.executable, "-X", "importtime", "-m", "ensemblage", "fit", "--help"]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "ensemblage.cli" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "pyarrow", "numba", "rich"}


def test_a_misspelt_option_gets_the_nearest(command):
    assert "--target" in command("fit study.csv --targt y", status=2).err


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("program", [STUCK_IN_COMPILED_CODE, WRITING], ids=["stuck", "writing"])
def test_ctrl_c_stops_the_work_and_leaves_earlier_output_whole(tmp_path, program):
    (tmp_path / "out.csv").write_text("earlier")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1] == b"Stopped.\n"
        finally:
            process.kill()
    assert process.returncode == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
