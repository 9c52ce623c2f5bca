"""A rank of any release. For each line of JSON it scores the rows, and prints the time."""

import json
import logging
import sys
import time

from trainer_client import Client

if __name__ == "__main__":
    logging.disable()
    with Client() as client:
        for line in sys.stdin:
            spec, rows = json.loads(line)
            began = time.perf_counter()
            scored = client.score(rows, [spec])
            print(json.dumps([time.perf_counter() - began, [results[spec].reward for results in scored]]), flush=True)
