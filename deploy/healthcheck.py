"""Exits 0 if the rewardd in this container is healthy, with TLS or without. Usage: healthcheck.py [PORT]

Kubernetes' gRPC probe cannot speak TLS, and its HTTP probe must be told the scheme, so the manifests run this too.
"""

import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection


def status(connection: HTTPConnection) -> int:
    connection.request("GET", "/healthz")
    return connection.getresponse().status


port = int(sys.argv[1]) if sys.argv[1:] else 7434
try:
    # Plain HTTP goes first, because a plain server would log an attempt at TLS as an error.
    answer = status(HTTPConnection("127.0.0.1", port, timeout=4))
except (ConnectionError, HTTPException):
    # The certificate is for the service's name and not for loopback, so it is not checked. Nothing secret is sent.
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    answer = status(HTTPSConnection("127.0.0.1", port, timeout=4, context=unchecked))
sys.exit(0 if answer == 200 else f"/healthz answered {answer}")
