import subprocess
import sys

import httpx


def test_the_example_in_llms_txt_sells_and_buys(board, tmp_path):
    code = httpx.get(board.url + "/llms.txt").text.split("```python\n")[1].split("```")[0]
    # In debug mode, asyncio refuses a call from the wrong thread. It also warns of each slow step.
    command = [sys.executable, "-s", "-c", code]
    done = subprocess.run(
        command, cwd=tmp_path, env={"PYTHONASYNCIODEBUG": "1"}, capture_output=True, text=True, timeout=30, check=True
    )
    errors = [line for line in done.stderr.splitlines() if not line.startswith("Executing <")]
    assert (done.stdout, errors) == ("HELLO\n", [])
