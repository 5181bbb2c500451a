import re
import secrets
import subprocess
import sys
from pathlib import Path


def test_the_example_runs_outside_the_checkout(board, tmp_path):
    readme = (Path(__file__).parent.parent / "README.md").read_text()
    for name, code in re.findall(r"```python\n# (\w+\.py)\n(.*?)```", readme, re.DOTALL):
        (tmp_path / name).write_text(code)

    def start(*args):
        env = {"AUTOMATA_URL": board.url, "AUTOMATA_KEY": secrets.token_hex(32)}
        return subprocess.Popen([sys.executable, "-I", *args], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)

    with start("seller.py") as seller:
        try:
            output, _ = start("buyer.py", seller.stdout.readline().strip()).communicate(timeout=60)
        finally:
            seller.terminate()
    assert output == "HELLO\n"
