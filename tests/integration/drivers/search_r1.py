"""Scores rows with verl's Search-R1 scorer. Usage: search_r1.py ROWS"""

import json
import sys

from verl.utils.reward_score.search_r1_like_qa_em import compute_score

print("RESULT", json.dumps([compute_score(row["completion"], row["solution"]) for row in json.loads(sys.argv[1])]))
