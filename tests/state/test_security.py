import pytest

from harness import BIN, Cluster, Sandbox, Server, free_port, wait_for


def make_certificate(sandbox):
    key, certificate = sandbox.path / "tls.key", sandbox.path / "tls.crt"
    sandbox.run(
        *(
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-days",
            1,
            "-subj",
            "/CN=ray",
        ),
        *(
            "-addext",
            "subjectAltName=IP:127.0.0.1,DNS:localhost",
            "-keyout",
            key,
            "-out",
            certificate,
        ),
    )
    return {
        "RAY_USE_TLS": "1",
        "RAY_TLS_SERVER_KEY": str(key),
        "RAY_TLS_SERVER_CERT": str(certificate),
        "RAY_TLS_CA_CERT": str(certificate),
    }


@pytest.fixture(scope="module")
def guarded():
    """With token auth and mutual TLS."""
    with Sandbox() as sandbox:
        tls = make_certificate(sandbox)
        sandbox.env.update(tls)
        cluster = Cluster(sandbox, dashboard=False, auth=True)
        cluster.tls = tls
        cluster.run("ref = ray.put(1)")
        with Server(cluster) as cluster.server:
            yield cluster


def test_every_source_is_read_with_token_and_tls(guarded):
    for resource in ["nodes", "objects", "runtime_envs", "cluster_events"]:
        wait_for(
            lambda name=resource: not guarded.server.get(f"/api/v1/{name}")["partial"], timeout=30
        )
    assert len(guarded.sandbox.rayscope_json("list", "objects", "--direct")) == 1


@pytest.mark.parametrize("path", ["/api/v1/nodes", "/api/v0/nodes", "/api/version", "/metrics"])
def test_the_server_demands_the_token(guarded, path):
    assert guarded.server.fetch(path, token=None).status == 401
    assert guarded.server.fetch(path, token="wrong").status == 403
    assert guarded.server.fetch(path).status == 200


@pytest.mark.parametrize("token", ["", "wrong"])
def test_the_cli_says_that_the_token_is_the_trouble(guarded, sandbox, token):
    for address in [guarded.address, guarded.server.url]:
        env = {**guarded.tls, "RAY_AUTH_TOKEN": token}
        done = sandbox.rayscope("list", "nodes", "--address", address, env=env, check=False)
        assert done.returncode == 3
        assert "token" in done.stderr


@pytest.mark.parametrize(
    "saved",
    [
        lambda t: t.encode() + b"\r\n",
        lambda t: t.encode("utf-8-sig"),
        lambda t: (t + "\r\n").encode("utf-16"),
        lambda t: f"\n {t} \n\n".encode(),
    ],
)
def test_a_token_file_reads_as_people_save_it(guarded, sandbox, saved):
    (sandbox.path / "token").write_bytes(saved(guarded.token))
    env = {**guarded.tls, "RAY_AUTH_TOKEN_PATH": str(sandbox.path / "token")}
    assert len(sandbox.rayscope_json("list", "nodes", "--address", guarded.address, env=env)) == 1


def test_the_cli_points_to_tls_when_it_is_not_set_up(guarded, sandbox):
    done = sandbox.rayscope("list", "nodes", "--address", guarded.address, check=False)
    assert done.returncode == 3
    assert "RAY_USE_TLS" in done.stderr


@pytest.fixture(scope="module")
def open_cluster():
    with Sandbox() as sandbox:
        yield Cluster(sandbox, dashboard=False, auth=False)


def test_without_auth_foreign_hosts_and_origins_are_refused(open_cluster):
    with Server(open_cluster, "--allow-host", "ray.internal") as server:
        for headers, status in [
            ({}, 200),
            ({"Origin": server.url}, 200),
            ({"Host": "ray.internal:80"}, 200),
            ({"Host": "evil.example"}, 403),
            ({"Origin": "http://evil.example"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert server.fetch("/api/v1/nodes", headers=headers).status == status, headers


def test_a_leftover_token_does_no_harm_without_auth(open_cluster):
    env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "left-over"}
    assert len(open_cluster.sandbox.rayscope_json("list", "nodes", env=env)) == 1


def test_a_ray_client_address_leads_to_the_cluster(sandbox):
    port, client_port = free_port(), free_port()
    sandbox.env.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN="a-token")
    sandbox.run(
        *(
            BIN / "ray",
            "start",
            "--head",
            f"--port={port}",
            "--include-dashboard=false",
            "--num-cpus=1",
        ),
        *(f"--ray-client-server-port={client_port}", f"--object-store-memory={200 << 20}"),
        *(
            "--min-worker-port=0",
            "--max-worker-port=0",
            f"--dashboard-agent-listen-port={free_port()}",
        ),
    )
    assert len(sandbox.rayscope_json("list", "nodes")) == 1
    assert (
        len(
            wait_for(
                lambda: sandbox.rayscope_json(
                    "list", "nodes", "--address", f"ray://127.0.0.1:{client_port}"
                )
            )
        )
        == 1
    )
