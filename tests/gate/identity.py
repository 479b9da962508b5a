"""Checks signatures with botocore's signer, and issues keys as STS, a container and an instance do."""

import json
import os
import re
import secrets
import time
from urllib.parse import parse_qsl

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from refusal import Refusal

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>\w+)/\d{8}/(?P<region>[\w-]+)/(?P<service>\w+)/aws4_request, ?"
    r"SignedHeaders=(?P<names>[\w;-]+), ?Signature=(?P<signature>\w+)"
)
ROLES = "/latest/meta-data/iam/security-credentials/"


class Identity:
    def __init__(self, controls):
        self.controls = controls
        # An access key's id leads to its secret, its session token and its end.
        self.keys = {os.environ["GATE_ACCESS_KEY"]: (os.environ["GATE_SECRET_KEY"], None, float("inf"))}

    @staticmethod
    def claim(request):
        claim = AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        if not claim:
            raise Refusal("MissingAuthenticationTokenException", "Missing Authentication Token")
        return claim

    def verify(self, request, service):
        claim = self.claim(request)
        secret, token, end = self.keys.get(claim["key"], (None, None, 0))
        if not secret or token != request.headers.get("x-amz-security-token"):
            raise Refusal("UnrecognizedClientException", "The security token in the request is invalid.")
        if time.time() > end:
            raise Refusal("ExpiredTokenException", "The security token included in the request is expired")
        names = claim["names"].split(";")
        signed = AWSRequest(
            request.method,
            f"http://{request.headers['host']}{request.path}",
            {name: request.headers.get(name, "") for name in names},
            request.body,
        )
        signed.context["timestamp"] = request.headers["x-amz-date"]
        signer = SigV4Auth(Credentials(claim["key"], secret), service, claim["region"])
        canonical = signer.canonical_request(signed)
        unsigned = [name for name in request.headers if name.startswith("x-amz-") and name not in names]
        if unsigned or claim["signature"] != signer.signature(
            signer.string_to_sign(signed, canonical), signed
        ):
            # Like AWS, it repeats the request, and with it the session token.
            raise Refusal(
                "InvalidSignatureException",
                f"The request signature does not match.\n\nThe request should have been\n{canonical}",
            )

    def issue(self, source):
        """The id names the source, so that a test can tell whose key signed a call."""
        key = f"ASIA{source.upper()}{len(self.keys)}"
        secret, token = (f"issued-{kind}-{secrets.token_hex(8)}" for kind in ("secret", "token"))
        end = int(time.time() + self.controls.number("lifetime", 3600))
        self.keys[key] = secret, token, end
        expiration = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(end))
        return {
            "AccessKeyId": key,
            "SecretAccessKey": secret,
            "SessionToken": token,
            "Expiration": expiration,
        }

    def sts(self, request):
        form = dict(parse_qsl(request.body.decode()))
        try:
            self.controls.admit(form["Action"], request, form)
            if form["Action"] == "AssumeRole":
                self.verify(request, "sts")
            elif form["WebIdentityToken"] != self.controls.get("token"):
                raise Refusal("InvalidIdentityToken", "The web identity token is not valid.")
        except Refusal as refusal:
            error = f"<Code>{refusal.code}</Code><Message>{refusal.message}</Message>"
            return refusal.status, f"<ErrorResponse><Error>{error}</Error></ErrorResponse>"
        fields = "".join(f"<{k}>{v}</{k}>" for k, v in self.issue(form["RoleArn"].split("/")[-1]).items())
        result = f"<{form['Action']}Result><Credentials>{fields}</Credentials></{form['Action']}Result>"
        return 200, f'<Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/">{result}</Response>'

    def agent(self, request):
        """/process, /container, and an instance's metadata service in its second version."""
        source = "instance" if request.path.startswith("/latest/") else request.path[1:]
        self.controls.admit(source, request, None)
        if source == "process":
            return 200, json.dumps({"Version": 1} | self.issue(source))
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            return (
                (200, "session") if "x-aws-ec2-metadata-token-ttl-seconds" in request.headers else (400, "")
            )
        if source == "instance" and request.headers.get("x-aws-ec2-metadata-token") != "session":
            return 401, ""
        if source == "container" and request.headers.get("authorization") != self.controls.get("token"):
            return 401, ""
        if request.path == ROLES:
            return 200, "worker\n"
        if request.path not in ("/container", ROLES + "worker"):
            return 404, ""
        key = self.issue(source)
        key["Token"] = key.pop("SessionToken")
        return 200, json.dumps(key)
