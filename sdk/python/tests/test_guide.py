import subprocess
import sys

import httpx


def test_the_example_in_llms_txt_sells_and_buys(board, tmp_path):
    code = httpx.get(board.url + "/llms.txt").text.split("```python\n")[1].split("```")[0]
    done = subprocess.run(
        [sys.executable, "-I", "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=60, check=True
    )
    assert (done.stdout, done.stderr) == ("HELLO\n", "")
