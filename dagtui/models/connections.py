"""Which proxy and which certificates a connection to a model's server uses."""

import os
import ssl
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from dagtui.models.providers import LOOPBACK_HOSTS


def client_options(url: str) -> dict[str, Any]:
    """Give the options of an httpx client for this address. The first call may read from disk."""
    address = urlsplit(url)
    on_this_machine = address.hostname in LOOPBACK_HOSTS
    # Reading the certificates takes longer than a request to this machine, so plain HTTP there trusts none.
    needs_certificates = address.scheme == "https" or not on_this_machine
    return {
        "verify": _trusted_certificates() if needs_certificates else _no_certificates(),
        "trust_env": not on_this_machine,  # A proxy cannot reach this machine.
        "follow_redirects": True,
    }


@cache
def _trusted_certificates() -> ssl.SSLContext:
    import httpx

    try:
        return httpx.create_ssl_context()
    except OSError as error:
        file = os.environ.get("SSL_CERT_FILE")
        raise OSError(
            f"the certificates in SSL_CERT_FILE ({file}) cannot be read: {error.strerror}"
        ) from error


@cache
def _no_certificates() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
