"""Users, addresses, tokens and TLS."""

import asyncio
import base64
import os
import socket
import ssl

import grpc
import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import make_mocked_request
from grpc_health.v1 import health_pb2, health_pb2_grpc

from rewardd.server import peers
from rewardd.server.access import Access
from tests.harness import Server, column, fetch, items, rewardd
from tests.strangers import needs_a_second_user, relayed_by_nobody
from trainer_client import AccessError, Client, UnavailableError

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
    assert fetch(f"{server.http}/slime?token=opensesame", SAMPLE, {"Host": "rewardd:7434"}) == (200, "1.0")
    assert fetch(f"{server.http}/slime?token=opensesame", SAMPLE, {"Origin": "http://site.example"})[0] == 403
    assert fetch(f"{server.http}/slime", SAMPLE, {"Authorization": "Basic \xe9"})[0] == 401
    assert "opensesame" not in server.log


def test_listening_beyond_loopback_is_refused_without_a_token():
    done = rewardd("serve", "--listen=0.0.0.0:0")
    assert done.returncode == 2
    assert "--token-file" in done.stderr
    assert "--allow-anonymous" in done.stderr


@pytest.fixture(scope="module")
def anonymous():
    with Server("--allow-anonymous") as running:
        yield running


@needs_a_second_user
def test_another_user_gets_only_metrics_and_health_unless_strangers_are_allowed(server, anonymous):
    for service, status in ((server, 403), (anonymous, 200)):
        with relayed_by_nobody(service.http.removeprefix("http://")) as http:
            statuses = [fetch(f"http://{http}{path}")[0] for path in ("/metrics", "/healthz", "/")]
            assert [*statuses, fetch(f"http://{http}/slime", SAMPLE)[0]] == [200, 200, status, status]
    with relayed_by_nobody(server.address) as address, Client(address) as client:
        with pytest.raises(AccessError, match="only the user who started rewardd"):
            client.score(RIGHT, ["accuracy"])
        health = health_pb2_grpc.HealthStub(grpc.insecure_channel(address))
        assert health.Check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING
    with relayed_by_nobody(anonymous.address) as address, Client(address) as client:
        assert column(client, RIGHT, "accuracy")[0].reward == 1


def test_the_owner_is_served_on_every_address_of_a_name(serve):
    server = serve("--listen=localhost:0", "--http=localhost:0")
    with server.client() as client:  # Its calls take turns at the addresses.
        assert {column(client, RIGHT, "match")[0].reward for _ in range(4)} == {1}
    assert fetch(server.http)[0] == 200


def test_what_a_page_of_another_site_can_send_is_refused(server, anonymous):
    for service in (server, anonymous):
        ours = service.http.removeprefix("http://")
        served = [{}, {"Host": "localhost:9999"}, {"Host": "[::1]:1"}, {"Origin": service.http}]
        served += [{"Host": socket.gethostname()}]
        hosts = ["site.example", "localhost.site.example", "127.0.0.1.site.example:80", "192.0.2.1", "[", "a:b", ""]
        refused = [{"Host": host} for host in hosts]
        refused += [{"Origin": origin} for origin in ("null", "", "http://localhost:8888", f"http://{ours}.example")]
        refused += [{"Host": "site.example", "Origin": "http://site.example"}]
        assert {fetch(f"{service.http}/slime", SAMPLE, headers)[0] for headers in served} == {200}
        assert {fetch(f"{service.http}/slime", SAMPLE, headers)[0] for headers in refused} <= {400, 403}
        assert fetch(service.http, None, refused[0])[0] == 403
        assert fetch(f"{service.http}/metrics", None, refused[0])[0] == 200


def test_a_secret_path_stands_for_the_token_but_not_for_a_page():
    async def status(path, **headers):
        async def answer(request):
            return web.Response()

        request = make_mocked_request("POST", path, {"Host": "node7", **headers})
        return (await Access("token").middleware(key="key")(request, answer)).status

    assert [asyncio.run(status(path)) for path in ("/key/run", "/keys/run", "/run/key", "/")] == [200, 401, 401, 401]
    assert asyncio.run(status("/key/run", Origin="http://site.example")) == 403


@pytest.mark.parametrize("table_only", [False, True])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6])
def test_only_an_open_connection_has_a_user(family, table_only, monkeypatch):
    if table_only:
        monkeypatch.setattr(peers, "_NETLINK_SOCK_DIAG", 99)
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(family) as caller:
        ours = peers.TcpEnd.of(*listener.getsockname())
        caller.connect(("127.0.0.1" if family == socket.AF_INET else "::ffff:127.0.0.1", ours.port))
        peer = peers.TcpEnd.of(*caller.getsockname()[:2])
        assert peers.user_at(peer, ours) == os.geteuid()
        assert peers.user_at(ours, peers.TcpEnd.of("127.0.0.1", 1)) is None
        caller.close()
        assert peers.user_at(peer, ours) is None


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
