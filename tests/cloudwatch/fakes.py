"""Stand-ins for AWS, all on loopback."""

import datetime
import json
import re
import select
import socket
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from harness import fetch, free_port, wait_for

REGION = "us-west-2"


class Listener:
    """Serves `self.answer(request)`, which gives a status and a body, or None to hang up."""

    def __init__(self, tls=None):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if reply := answer(self):
                    self.send_response(reply[0])
                    self.send_header("Content-Length", str(len(reply[1].encode())))
                    self.end_headers()
                    self.wfile.write(reply[1].encode())

            do_GET = do_PUT = do_CONNECT = do_POST

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class Moto:
    def __init__(self, sandbox):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        with (sandbox.path / "moto.log").open("w") as log:
            words = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
            env = {"MOTO_IAM_LOAD_MANAGED_POLICIES": "true"}
            sandbox.start(*words, env=env, stdout=log, stderr=log)
        wait_for(lambda: fetch(f"{self.url}/moto-api/"))
        self.logs, self.metrics, self.ssm, self.iam, self.ec2 = (
            botocore.session.Session().create_client(
                service,
                REGION,
                endpoint_url=self.url,
                aws_access_key_id="reader",
                aws_secret_access_key="reader",
                config=Config(proxies={}, defaults_mode="legacy"),
            )
            for service in ["logs", "cloudwatch", "ssm", "iam", "ec2"]
        )
        # Moto loads a service at its first call, which takes long on a busy machine.
        self.logs.describe_log_groups()
        self.metrics.list_dashboards()
        self.ssm.describe_parameters()

    def events(self, group, stream):
        return [event["message"] for event in self.timed_events(group, stream)]

    def timed_events(self, group, stream):
        pages = self.logs.get_paginator("filter_log_events")
        try:
            found = pages.paginate(logGroupName=group, logStreamNames=[stream]).search("events[]")
            return list(found)
        except self.logs.exceptions.ResourceNotFoundException:
            return []

    def instance_tags(self, instance):
        found = self.ec2.describe_instances(InstanceIds=[instance])["Reservations"]
        return {tag["Key"]: tag["Value"] for tag in found[0]["Instances"][0]["Tags"]}

    def alarms(self, prefix):
        found = self.metrics.describe_alarms(AlarmNamePrefix=prefix)["MetricAlarms"]
        return {alarm["AlarmName"]: alarm for alarm in found}


def secret_of(key_id):
    return f"secret/of+{key_id}"


def refusal(status, code, message=""):
    return status, json.dumps({"__type": code, "message": message})


class Gate(Listener):
    """Forwards calls to moto, and checks signatures with botocore. `fault` may answer instead."""

    def __init__(self, moto, tls=None):
        self.moto = moto
        self.calls = []
        self.secrets = {}
        self.wrongly_signed = []
        self.fault = lambda call: False
        super().__init__(tls)

    def answer(self, request):
        target = request.headers.get("X-Amz-Target", "").partition(".")[2]
        key, service = (
            self.check_signature(request) if "Authorization" in request.headers else (None, None)
        )
        call = SimpleNamespace(
            operation=target or parse_qs(request.body.decode())["Action"][0],
            body=request.body,
            token=request.headers["X-Amz-Security-Token"],
            key=key,
            service=service,
        )
        self.calls.append(call)
        if (reply := self.fault(call)) is not False:
            return reply
        options = {"method": "POST", "headers": dict(request.headers), "body": request.body}
        reply = fetch(self.moto.url + request.path, **options)
        issued = re.search(r"<AccessKeyId>(.*?)<.*<SecretAccessKey>(.*?)<", reply.text, re.DOTALL)
        self.secrets.update([issued.groups()] if issued else [])
        return reply.status, reply.text

    def check_signature(self, request):
        form = r"AWS4-HMAC-SHA256 Credential=(.+)/\d{8}/(.+)/(.+)/aws4_request, SignedHeaders=(.+), Signature=(.+)"
        key, region, service, names, signature = re.fullmatch(
            form, request.headers["Authorization"]
        ).groups()
        headers = {name: request.headers[name] for name in names.split(";")}
        again = AWSRequest("POST", self.url + request.path, headers, request.body)
        again.context["timestamp"] = request.headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials(key, self.secrets.get(key, secret_of(key))), service, region)
        text = signer.string_to_sign(again, signer.canonical_request(again))
        needed = {"host"} | {n.lower() for n in request.headers if n.lower().startswith("x-amz-")}
        if signer.signature(text, again) != signature or not needed <= set(headers):
            self.wrongly_signed.append(request.headers["X-Amz-Target"])
        return key, service


class ConnectProxy(Listener):
    """An HTTP proxy that records each request, and tunnels every CONNECT to `upstream`."""

    def __init__(self, upstream):
        self.upstream = upstream.server.server_address
        self.requests = []
        super().__init__()

    def answer(self, request):
        self.requests.append(
            (request.command, request.path, request.headers["Proxy-Authorization"])
        )
        if request.command != "CONNECT":
            return 405, ""
        with socket.create_connection(self.upstream) as upstream, suppress(ConnectionError):
            request.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            other = {request.connection: upstream, upstream: request.connection}
            while ready := select.select(list(other), [], [], 60)[0]:
                if not (data := ready[0].recv(65536)):
                    break
                other[ready[0]].sendall(data)
        return None


class Metadata(Listener):
    """EC2's metadata service, version 2, and a container's. Its keys last for `life` seconds."""

    INSTANCE = "i-0123456789abcdef0"

    def __init__(self, life=3600):
        self.life = datetime.timedelta(seconds=life)
        self.issued = 0
        super().__init__()

    def keys(self, kind):
        self.issued += 1
        key = f"{kind}{self.issued}"
        expiry = datetime.datetime.now(datetime.timezone.utc) + self.life
        keys = {"AccessKeyId": key, "SecretAccessKey": secret_of(key), "Token": f"token-of-{key}"}
        return 200, json.dumps({**keys, "Expiration": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"})

    def answer(self, request):
        if request.path == "/container" and request.headers["Authorization"] == "pod-pass":
            return self.keys("CONTAINER")
        if (request.command, request.path) == ("PUT", "/latest/api/token"):
            return 200, "pass"
        if request.headers["X-aws-ec2-metadata-token"] != "pass":
            return 401, ""
        path = request.path.removeprefix("/latest/meta-data/")
        if path == "iam/security-credentials/node":
            return self.keys("INSTANCE")
        facts = {
            "instance-id": self.INSTANCE,
            "placement/region": REGION,
            "iam/security-credentials/": "node",
        }
        return (200, facts[path]) if path in facts else (404, "")

    @property
    def env(self):
        return {
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url,
            "AWS_EC2_METADATA_DISABLED": "false",
            "AWS_ACCESS_KEY_ID": "",
        }


class Project:
    """The files that `init` writes, for a cluster of another name."""

    def __init__(self, sandbox, gate, name):
        self.sandbox = sandbox
        self.folder = sandbox.path / name
        self.yaml = self.folder / "cluster.yaml"
        sandbox.env.update(
            AWS_ENDPOINT_URL=gate.url,
            AWS_ACCESS_KEY_ID="USER",
            AWS_SECRET_ACCESS_KEY=secret_of("USER"),
        )
        sandbox.rayscope("cloudwatch", "init", self.folder)
        self.edit("cluster.yaml", "observed", name)

    def edit(self, name, old, new):
        (path,) = self.folder.rglob(name)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def run(self, action, *flags, **options):
        return self.sandbox.rayscope("cloudwatch", action, self.yaml, *flags, **options)

    def states(self, action, *flags):
        """The first word of each line of output, by the last."""
        lines = self.run(action, *flags).stdout.splitlines()
        return {line.split()[-1]: line.split()[0] for line in lines if not line.startswith(" ")}
