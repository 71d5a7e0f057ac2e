"""Usage: s3_moto.py PORT SECRETS_BY_KEY_AS_JSON

Serves moto's S3 on loopback. Moto takes any credentials, so botocore checks each signature first.
"""

import hashlib
import io
import json
import logging
import re
import sys

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug import Request, Response, run_simple

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(.+)/\d{8}/(.+)/s3/aws4_request, ?SignedHeaders=(.+), ?Signature=(.+)"
)


def refusal_code(request, secrets):
    signed = AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
    if not signed:
        return "AccessDenied"
    key, region, names, signature = signed.groups()
    if key not in secrets:
        return "InvalidAccessKeyId"
    if request.headers.get("X-Amz-Content-SHA256") != hashlib.sha256(request.data).hexdigest():
        return "XAmzContentSHA256Mismatch"
    headers = {name: request.headers[name] for name in names.split(";")}
    again = AWSRequest(
        request.method, f"http://{request.host}{request.environ['RAW_URI']}", headers
    )
    again.context["timestamp"] = request.headers["X-Amz-Date"]
    signer = S3SigV4Auth(Credentials(key, secrets[key]), "s3", region)
    expected = signer.signature(
        signer.string_to_sign(again, signer.canonical_request(again)), again
    )
    return None if signature == expected else "SignatureDoesNotMatch"


def main():
    port, secrets = int(sys.argv[1]), json.loads(sys.argv[2])
    moto = create_backend_app("s3")

    def application(environ, start_response):
        request = Request(environ)
        environ["wsgi.input"] = io.BytesIO(request.get_data())
        code = refusal_code(request, secrets)
        answer = Response(f"<Error><Code>{code}</Code></Error>", 403) if code else moto
        return answer(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    run_simple("127.0.0.1", port, application, threaded=True)


if __name__ == "__main__":
    main()
