"""deploy/, in the programs that read it."""

import contextlib
import json
import os
import re
import shutil
import ssl
import subprocess
import sys

import pytest
import trustme
import yaml

from tests.harness import ROOT, Server, column, fetch, items, wait_until
from tests.integration.tools import DEPLOY, DRIVERS, EXAMPLES, OFFLINE, TOOLS, daemon, free_port, output_of, run
from tests.strangers import needs_a_second_user, relayed_by_nobody
from trainer_client import Client


def test_promtool_checks_the_configuration_and_tests_the_alerts():
    for config in ("prometheus.yml", "compose.yml"):
        assert "rules found" in output_of("promtool", "check", "config", DEPLOY / "prometheus" / config)
    assert "SUCCESS" in output_of("promtool", "test", "rules", DEPLOY / "prometheus/alerts_test.yml")


def test_grpcurl_finds_the_service_by_reflection_and_scores(server):
    grpcurl = [TOOLS / "grpcurl", "-plaintext"]
    assert "rewardd.v1.Rewards" in output_of(*grpcurl, server.address, "list")
    assert "SERVING" in output_of(*grpcurl, server.address, "grpc.health.v1.Health/Check")
    request = {"rewards": ["accuracy"], "items": [{"completion": "1/2", "fields_json": '{"solution": 0.5}'}]}
    response = json.loads(output_of(*grpcurl, "-d", json.dumps(request), server.address, "rewardd.v1.Rewards/Score"))
    assert response["rewards"][0]["items"][0]["reward"] == 1


def test_the_compose_file_passes_config_and_its_services_find_each_other_by_name():
    command = [TOOLS / "docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format=json"]
    services = json.loads(output_of(*command, env=os.environ | {"REWARDD_TOKEN": "t"}))["services"]
    mounts = [volume["source"] for service in services.values() for volume in service.get("volumes", ())]
    assert len(mounts) == 4
    assert all(map(os.path.exists, mounts))
    # A container that borrows another's network loses it for good when that one restarts.
    assert not any("network_mode" in service for service in services.values())
    config = services["prometheus"]["command"][0].removeprefix("--config.file=/etc/")
    assert '"rewardd:7434"' in (DEPLOY / config).read_text()
    assert "//prometheus:9090" in (DEPLOY / "grafana/datasource.yaml").read_text()


@needs_a_second_user
def test_the_sidecars_trainer_is_served_though_it_is_another_user(serve):
    def variables(container):
        return {each["name"]: json.dumps(each["valueFrom"]) for each in container["env"] if "valueFrom" in each}

    pod = yaml.safe_load((DEPLOY / "kubernetes/sidecar.yaml").read_text())["spec"]["template"]["spec"]
    server = serve(env=variables(pod["initContainers"][0]))
    with relayed_by_nobody(server.address) as address:
        client = Client(address, token=variables(pod["containers"][0])["REWARDD_TOKEN"])
        assert column(client, items("a", solution="a"), "match")[0].reward == 1
    with relayed_by_nobody(server.http.removeprefix("http://")) as http:
        assert [fetch(f"http://{http}{path}", None, {"Host": "pod:7434"})[0] for path in ("/metrics", "/")] == [
            200,
            401,
        ]


def test_the_image_names_the_systems_packages_and_compiles_the_standard_library(tmp_path):
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert {"libseccomp2", "g++"} <= set(
        re.findall(r"^RUN .*apt-get install (.*)", dockerfile, re.MULTILINE)[0].split()
    )
    [step] = re.findall(r"^RUN (.*compileall.*)", dockerfile, re.MULTILINE)
    output_of("sh", "-c", step, env=os.environ | {"PYTHONPYCACHEPREFIX": str(tmp_path)})
    assert list(tmp_path.rglob("fractions.*.pyc"))


@pytest.fixture
def kubectl(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    authority.private_key_pem.write_to_path(tmp_path / "key.pem")
    (tmp_path / "tokens.csv").write_text("secret,admin,admin,system:masters\n")
    store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    etcd = [f"--listen-client-urls={store}", f"--advertise-client-urls={store}", f"--listen-peer-urls={peer}"]
    api = f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
        --endpoint-reconciler-type=none --tls-cert-file=server.pem --tls-private-key-file=server.pem
        --token-auth-file=tokens.csv --service-account-key-file=key.pem --service-account-signing-key-file=key.pem
        --service-account-issuer=test --service-cluster-ip-range=10.0.0.0/24""".split()
    context = ssl.create_default_context(cafile=tmp_path / "ca.pem")

    def ready():
        with contextlib.suppress(OSError):
            return (
                fetch(
                    f"https://127.0.0.1:{port}/api/v1/namespaces/default",
                    None,
                    {"Authorization": "Bearer secret"},
                    context,
                )[0]
                == 200
            )

    options = {"log": tmp_path / "log", "cwd": tmp_path}
    with daemon(TOOLS / "etcd", *etcd, **options), daemon(TOOLS / "kube-apiserver", *api, **options):
        wait_until(ready, 90)
        flags = [f"--server=https://127.0.0.1:{port}", f"--certificate-authority={tmp_path}/ca.pem", "--token=secret"]
        yield [TOOLS / "kubectl", *flags, f"--cache-dir={tmp_path}/cache", "--kubeconfig=/dev/null"]


def test_the_manifests_pass_a_real_api_servers_dry_run(kubectl):
    applied = output_of(*kubectl, "apply", "--dry-run=server", "--validate=strict", "-f", DEPLOY / "kubernetes")
    assert applied.count("created (server dry run)") == 5


def test_the_image_and_every_probe_run_the_health_check_that_the_image_holds():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    [folder] = re.findall(r"^COPY deploy/healthcheck.py (.*)", dockerfile, re.MULTILINE)
    commands = [json.loads(line) for line in re.findall(r"^HEALTHCHECK CMD (.*)", dockerfile, re.MULTILINE)]
    for manifest in (DEPLOY / "kubernetes").iterdir():
        pod = next(yaml.safe_load_all(manifest.read_text()))["spec"]["template"]["spec"]
        for container in pod.get("initContainers", []) + pod["containers"]:
            commands += [probe["exec"]["command"] for key, probe in container.items() if key.endswith("Probe")]
    assert commands == [["python", f"{folder}healthcheck.py"]] * 4


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_the_health_check_passes_quietly_and_fails_once_the_service_has_gone(serve, tmp_path, tls):
    pem = tmp_path / "server.pem"
    trustme.CA().issue_cert("rewardd").private_key_and_cert_chain_pem.write_to_path(pem)
    server = serve(*([f"--tls-cert={pem}", f"--tls-key={pem}"] if tls else []), env={"REWARDD_TOKEN": "t"})
    check = [sys.executable, DEPLOY / "healthcheck.py", server.http.rpartition(":")[2]]
    output_of(*check)
    assert "Traceback" not in server.log
    server.kill()
    assert subprocess.run(check, capture_output=True).returncode == 1


def test_the_slurm_script_trains(tmp_path):
    training = [EXAMPLES / "count_objects.py", "--config", EXAMPLES / "configs/count_objects_cpu.yaml", "--max_steps=2"]
    script = [DEPLOY / "slurm/train.sbatch", *training]
    run("trl", *OFFLINE, DRIVERS / "slurm_job.sh", *script, cwd=tmp_path, RANKS_PER_NODE="1", GLOO_SOCKET_IFNAME="lo")
    log = (tmp_path / "job.log").read_text()
    assert "rewardd: Serving on unix:" in log
    assert "Trained 2 steps" in log


def test_the_dockerfiles_install_steps_make_a_working_service(tmp_path):
    """With no Docker engine, its COPY and pip steps run here, from only the files that it copies."""
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    for *sources, _ in map(str.split, re.findall(r"^COPY (.*)", dockerfile, re.MULTILINE)):
        for source in sources:
            assert f"!{source}" in (DEPLOY / "Dockerfile.dockerignore").read_text().split()
            (tmp_path / "src" / source).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, tmp_path / "src" / source)
    [install] = re.findall(r"^RUN (.*pip install.*)", dockerfile, re.MULTILINE)
    output_of("sh", "-c", install.replace("/opt/rewardd", f"{tmp_path}/opt"), cwd=tmp_path / "src")
    shutil.rmtree(tmp_path / "src")
    with Server(command=[f"{tmp_path}/opt/bin/rewardd"], env={"REWARDD_TOKEN": "t"}) as server:
        assert column(server.client(token="t"), items("2", solution="2"), "accuracy")[0].reward == 1
        assert fetch(f"{server.http}/?token=t")[0] == 200
