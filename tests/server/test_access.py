"""Addresses, tokens and TLS."""

import base64
import socket
import ssl

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.harness import column, fetch, items, rewardd
from trainer_client import AccessError, UnavailableError

RIGHT = items("2", solution="2")
SAMPLE = {"prompt": "?", "response": "2", "label": "2"}


def test_scoring_and_completions_need_the_token_and_health_and_metrics_do_not(serve, monkeypatch):
    server = serve(env={"REWARDD_TOKEN": "opensesame"})
    for token in (None, "wrong"):
        with pytest.raises(AccessError, match="REWARDD_TOKEN"):
            server.client(token=token).score(RIGHT, ["accuracy"])
    monkeypatch.setenv("REWARDD_TOKEN", "opensesame")
    assert column(server.client(), RIGHT, "accuracy")[0].reward == 1

    health = health_pb2_grpc.HealthStub(grpc.insecure_channel(server.address))
    assert health.Check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING
    assert [fetch(server.http + path)[0] for path in ("/metrics", "/healthz", "/", "/?token=wrong")] == [
        200,
        200,
        401,
        401,
    ]
    assert [fetch(server.http + path, SAMPLE)[0] for path in ("/slime", "/openrlhf")] == [401, 401]
    for header in ("Bearer opensesame", "Basic " + base64.b64encode(b"any:opensesame").decode()):
        assert fetch(f"{server.http}/slime", SAMPLE, {"Authorization": header}) == (200, "1.0")
    assert fetch(f"{server.http}/slime?token=opensesame", SAMPLE) == (200, "1.0")
    assert "opensesame" not in server.log


def test_listening_beyond_loopback_is_refused_without_a_token():
    done = rewardd("serve", "--listen=0.0.0.0:0")
    assert done.returncode == 2
    assert "--token-file" in done.stderr
    assert "--allow-anonymous" in done.stderr


def test_http_beyond_loopback_without_a_token_opens_only_metrics_and_health(serve):
    # A short spelling of 127.0.0.1, which the service does not take for loopback.
    url = serve("--http=127.1:0").http.replace("127.1:", "127.0.0.1:")
    assert [fetch(url + path)[0] for path in ("/metrics", "/healthz", "/")] == [200, 200, 403]
    assert fetch(f"{url}/slime", SAMPLE)[0] == 403


def test_tls(serve, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    server = serve(f"--tls-cert={tmp_path}/cert.pem", f"--tls-key={tmp_path}/key.pem")
    with pytest.raises(UnavailableError):
        server.client(patience=0.2).score(RIGHT, ["accuracy"])
    monkeypatch.setenv("REWARDD_TLS_CA", f"{tmp_path}/ca.pem")
    assert column(server.client(), RIGHT, "accuracy")[0].reward == 1
    assert fetch(f"{server.http}/healthz", context=ssl.create_default_context(cafile=tmp_path / "ca.pem"))[0] == 200


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_a_port_in_use_gets_the_cause_and_the_remedy(flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = rewardd(
            "serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", f"{flag}=127.0.0.1:{taken.getsockname()[1]}"
        )
    [message] = done.stderr.splitlines()
    assert "already in use" in message
    assert flag in message


def test_a_live_socket_is_not_taken_over(tmp_path):
    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX):
        assert "already in use" in rewardd("serve", f"--listen=unix:{tmp_path}/s").stderr
