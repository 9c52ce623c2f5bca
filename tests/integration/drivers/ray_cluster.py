"""Two Ray nodes on loopback. Usage: ray_cluster.py SCENARIO. Run it in a namespace that has no other network."""

import contextlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import ray
from ray.cluster_utils import Cluster

from tests.harness import REWARDD, ROOT, column, fetch, items, plugin, wait_until
from trainer_client import Client


def verl_remote(cluster):
    more = ["reward.reward_manager.name=remote", "reward.custom_reward_function.name=compute_score_sync"]
    recipe = (ROOT / "examples/configs/verl_cpu.yaml").read_text()
    Path("remote.yaml").write_text(recipe + "".join(f"  - {override}\n" for override in more))
    return verl(cluster, "remote.yaml")


def verl(cluster, config=ROOT / "examples/configs/verl_cpu.yaml"):
    recipe = [sys.executable, ROOT / "examples/verl_two_nodes.py", config]
    command = [*REWARDD, "run", "--ray", cluster.address, "--nodes=2", "--workers=1", "--", *recipe]
    output = subprocess.check_output(command, env=os.environ | {"RAY_ADDRESS": cluster.address}, text=True)
    return {
        line.partition(":")[0]: json.loads(line.partition(":")[2])
        for line in output.splitlines()
        if line.startswith(("scores:", "acc:"))
    }


def verl_mixed(cluster):
    """Fifty steps of the rows in $ROWS, scored by the service at $REWARDD_ADDRESS. Returns the last step's values."""
    from verl_two_nodes import reward_loop

    os.environ["RAY_ADDRESS"] = cluster.address
    rows = [json.loads(line) for line in Path(os.environ["ROWS"]).read_text().splitlines()]
    overrides = [
        "actor_rollout_ref.model.path=tokenizer",
        "reward.num_workers=2",
        "+reward.custom_reward_function.reward_kwargs.reward=total",
    ]
    columns = [{"data_source": row["data_source"], "reward_model": {"ground_truth": row["solution"]}} for row in rows]
    step = reward_loop({"overrides": overrides}, [[row["completion"]] for row in rows], columns)
    for _ in range(50):
        scored = step()
    ray.shutdown()
    logged = {key: values.tolist() for key, values in scored.non_tensor_batch.items()}
    return {"scores": scored.batch["rm_scores"].sum(-1).tolist(), **logged}


def own_listener(port):
    """The parent of the process that listens on the port, and that process. Both descend from this one."""
    descendants = psutil.Process().children(recursive=True)
    for process in descendants:
        with contextlib.suppress(psutil.NoSuchProcess):
            listens = any(c.status == "LISTEN" and c.laddr.port == port for c in process.net_connections())
            if listens and (parent := process.parent()) in descendants:
                return parent, process
    raise AssertionError(f"No process that this test started listens on port {port}, so none is killed.")


def nodes(cluster):
    serve = [*REWARDD, "serve", "--ray", cluster.address, "--workers=1", plugin("act")]
    began = time.monotonic()
    too_many = subprocess.run([*serve, "--nodes=3"], capture_output=True, text=True)
    found = {"refusal": too_many.stderr, "refused_in": time.monotonic() - began}

    log = Path("serve.log")
    process = subprocess.Popen(
        [*serve, "--nodes=2"],
        stdout=subprocess.PIPE,
        stderr=log.open("w"),
        text=True,
        env=os.environ | {"REWARDD_TOKEN": "t"},
    )
    try:
        address = next(line for line in process.stdout if line.startswith("REWARDD_ADDRESS=")).strip().partition("=")[2]
        client = Client(address, token="t")
        pages = [line.split()[-1] for line in log.read_text().splitlines() if "Status page, on" in line]

        def batch(start):
            return [
                result.reward
                for result in column(client, items("sleep 0.02", *map(str, range(start, start + 9))), "act")[1:]
            ]

        scores = [score for start in range(0, 180, 9) for score in batch(start)]
        found["both_scored"] = ['reward="act",status="ok"} 0.0' not in fetch(f"{page}/metrics")[1] for page in pages]

        # Ray restarts an actor that dies, and its server is back on the same port.
        first = address.split(",")[0]
        actor, server = own_listener(int(first.split(":")[1]))
        actor.kill()
        wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
        found["after_restart"] = column(Client(first, token="t"), items("7"), "act")[0].reward

        with ThreadPoolExecutor(2) as threads:
            batches = threads.map(batch, range(180, 1800, 9))
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            scores += [score for scored in batches for score in scored]
        return found | {"scores": scores}
    finally:
        process.terminate()
        assert process.wait(60) == 0, log.read_text()


if __name__ == "__main__":
    small = {"num_cpus": 2, "object_store_memory": 100 * 2**20, "node_ip_address": "127.0.0.1"}
    two_nodes = Cluster(initialize_head=True, head_node_args={"include_dashboard": False, **small})
    try:
        two_nodes.add_node(**small)
        print("RESULT", json.dumps(globals()[sys.argv[1]](two_nodes)))
    finally:
        two_nodes.shutdown()
