"""An S3 server on loopback, with one bucket.

    with S3() as s3:
        sandbox.rayscope("history", "--archive", s3.url, env=s3.env)
        s3.keys()  # or s3.client, which is boto3's

It is moto, unless RAYSCOPE_TEST_S3=seaweedfs or `S3("seaweedfs")` asks for SeaweedFS, a real store.
`make test-s3` and `make bench` install that under build/. Both refuse wrong keys and signatures, and
neither makes a bucket that is missing. Tests in tests/archive share a server through the fixture
`s3`, which gives each a prefix of its own.
"""

import copy
import json
import os
import sys
import uuid

import boto3
import botocore.exceptions
from botocore.config import Config

from harness.native import unshare
from harness.sandbox import ROOT, Sandbox, free_port
from harness.waiting import NotYet, wait_for

KEY_ID = "RAYSCOPETESTKEY"
SECRET = "the/secret+of/the+tests"
SEAWEEDFS = ROOT / "build/seaweedfs/bin/weed"
# SeaweedFS makes a missing bucket for an administrator, so only `client` is one.
_ADMIN = {"accessKey": "RAYSCOPETESTADMIN", "secretKey": "the-secret-of-the-admin"}
# SeaweedFS puts sockets in /tmp under its port numbers, which another test process may use too. The
# program is opened first, in case it lies under /tmp itself.
_WITH_OWN_TMP = """exec 3<"$0" && mount --bind "$TMPDIR" /tmp &&
    HOME=/tmp/home TMPDIR=/tmp exec /proc/self/fd/3 "$@"
"""


class S3:
    def __init__(self, kind=None, prefix="archive"):
        self.kind = kind or os.environ.get("RAYSCOPE_TEST_S3") or "moto"
        self.bucket = "rayscope-test"
        self.prefix = prefix
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        self.client = boto3.Session().client(
            "s3",
            "us-east-1",
            endpoint_url=self.endpoint,
            aws_access_key_id=_ADMIN["accessKey"],
            aws_secret_access_key=_ADMIN["secretKey"],
            config=Config(
                proxies={},
                defaults_mode="legacy",
                retries={"total_max_attempts": 1},
                max_pool_connections=32,
                request_checksum_calculation="when_required",
            ),
        )
        self._sandbox = Sandbox()
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._sandbox.close()

    @property
    def url(self):
        return f"s3://{self.bucket}/{self.prefix}"

    def under(self, prefix):
        """The same server and bucket, with another prefix."""
        other = copy.copy(self)
        other.prefix = prefix
        return other

    def empty(self):
        """The same server and bucket, with a prefix that nothing else uses."""
        return self.under(f"archive-{uuid.uuid4().hex[:8]}")

    def sizes(self, start=""):
        """The size of each object whose key, without the prefix, begins with `start`."""
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=f"{self.prefix}/{start}"
        )
        found = (entry for page in pages for entry in page.get("Contents", []))
        return {entry["Key"].removeprefix(f"{self.prefix}/"): entry["Size"] for entry in found}

    def keys(self, start=""):
        return sorted(self.sizes(start))

    def get(self, key):
        return self.client.get_object(Bucket=self.bucket, Key=f"{self.prefix}/{key}")["Body"].read()

    def put(self, key, content):
        self.client.put_object(Bucket=self.bucket, Key=f"{self.prefix}/{key}", Body=content)

    def delete(self, key):
        self.client.delete_object(Bucket=self.bucket, Key=f"{self.prefix}/{key}")

    def _start(self):
        command = {"moto": self._moto_command, "seaweedfs": self._seaweedfs_command}[self.kind]()
        log = self._sandbox.path / "server.log"
        with log.open("w") as out:
            # Freezing this process makes an outage.
            self.process = self._sandbox.start(*command, stdout=out, stderr=out)

        def can_store():
            assert self.process.poll() is None, log.read_text()
            try:
                if not self.client.list_buckets()["Buckets"]:
                    self.client.create_bucket(Bucket=self.bucket)
                # SeaweedFS takes one write, and holds up the next until it has run for 15 s.
                for _ in range(2):
                    self.client.put_object(Bucket=self.bucket, Key="probe", Body=b"probe")
            except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
                raise NotYet(f"{error}\n{log.read_text()[-2000:]}") from error
            return self.client.delete_object(Bucket=self.bucket, Key="probe")

        wait_for(can_store)

    def _moto_command(self):
        secrets = {KEY_ID: SECRET, _ADMIN["accessKey"]: _ADMIN["secretKey"]}
        # With -I, this folder's http.py does not hide Python's own.
        script = ROOT / "tests/harness/s3_moto.py"
        return [sys.executable, "-I", script, self.port, json.dumps(secrets)]

    def _seaweedfs_command(self):
        assert SEAWEEDFS.exists(), "SeaweedFS is not installed. Run `make seaweedfs`."
        folder = self._sandbox.path
        identities = [
            {"name": "admin", "credentials": [_ADMIN], "actions": ["Admin"]},
            {
                "name": "rayscope",
                "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
                "actions": ["Read", "Write", "List"],
            },
        ]
        (folder / "identities.json").write_text(json.dumps({"identities": identities}))
        (folder / "data").mkdir()
        options = {
            "dir": "/tmp/data",
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",  # it then holds no election
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 100,
            "volume.minFreeSpace": "100MiB",
            "s3": "true",
            "s3.config": "/tmp/identities.json",
            "s3.port": self.port,
            "s3.port.grpc": free_port(),
            "s3.port.iceberg": 0,
        }
        for part in ("master", "volume", "filer"):
            options |= {f"{part}.port": free_port(), f"{part}.port.grpc": free_port()}
        flags = (f"-{name}={value}" for name, value in options.items())
        return [*unshare("--mount"), "sh", "-c", _WITH_OWN_TMP, SEAWEEDFS, "server", *flags]
