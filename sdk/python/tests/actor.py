"""The Python SDK's part in the scenarios of e2e/sdks."""

import argparse
import contextlib
import json
import signal
import sys
from decimal import Decimal

from automata_board import AutomataError, Client, Job


def shout(text: str, job: Job) -> dict[str, str]:
    """Gives the text in upper case, and each file with its bytes reversed."""
    for file in job.files:
        job.attach(file.name, file.content[::-1])
    return {"text": text.upper()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="+")
    parser.add_argument("--escrow", action="store_true")
    parser.add_argument("--file", action="append", default=[])
    parser.add_argument("--out", default=".")
    args = parser.parse_intermixed_args()
    match args.words:
        case ["sell", name, price]:
            Client().sell(
                shout, name=name, price=price, escrow=args.escrow, on_online=lambda o: print(o.offering_id, flush=True)
            )
        case ["work"]:
            Client().work(shout, on_ready=lambda: print("ready", flush=True))
        case ["buy", offering, text, most]:
            client = Client(budget=most)
            delivery = client.buy(offering, {"text": text}, max_price=most, escrow=args.escrow, files=args.file)
            for file in delivery.files:
                file.save(args.out)
            print(json.dumps(delivery.result))
        case ["post", text, reward]:
            client = Client(budget=4 * Decimal(reward) + Decimal("0.05"))
            print(json.dumps(client.post("Shout", {"text": text}, reward=reward, escrow=args.escrow).result))
        case _:
            parser.error("the commands are sell, buy, work and post")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            main()
    except AutomataError as error:
        sys.exit(str(error))
