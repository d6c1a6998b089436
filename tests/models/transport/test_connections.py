"""Proxies and certificates, through both transports."""

import subprocess
import sys
from ssl import PROTOCOL_TLS_SERVER, SSLContext

import pytest

from dagtui.models import connections
from dagtui.models.routing.faults import Unreachable
from dagtui.models.transport.litellm.loading import load_litellm
from tests.support.providers import AnthropicServer, OpenAIServer, OpenAIThroughLitellm
from tests.support.providers.calling import asking, deployment


class DeepSeekServer(OpenAIServer):
    model = "deepseek/m"


# Through litellm there are three HTTP clients: OpenAI's SDK, litellm's own, and the one in `stream_end.py`.
every_client = pytest.mark.parametrize(
    "kind", [OpenAIServer, OpenAIThroughLitellm, AnthropicServer, DeepSeekServer]
)


@pytest.fixture(autouse=True)
async def certificates_unread(monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    await load_litellm()
    forget_clients()
    yield
    forget_clients()


def forget_clients():
    """Both transports keep what they made of the variables."""
    connections._trusted_certificates.cache_clear()
    sys.modules["litellm"].in_memory_llm_clients_cache.flush_cache()
    vars(sys.modules["litellm"]).pop("module_level_aclient", None)


@every_client
async def test_a_request_goes_through_the_proxy(kind, serve, connect, heard, monkeypatch, refusing_address):
    class Proxy(kind):
        def is_chat(self, path):
            return path.endswith(("/chat/completions", "/messages"))

    proxy = serve("Hi", kind=Proxy)
    monkeypatch.setenv("HTTP_PROXY", proxy.address)
    monkeypatch.setattr(connections, "LOOPBACK_HOSTS", ())  # so that this machine stands for another
    await connect(deployment(proxy, api_base=refusing_address + kind.prefix)).complete(asking(), heard)
    assert proxy.calls[0].path.startswith(f"{refusing_address}/v1/")


async def test_a_server_on_this_machine_is_reached_without_the_proxy(
    serve, connect, heard, monkeypatch, refusing_address
):
    monkeypatch.setenv("HTTP_PROXY", refusing_address)
    assert (await connect(serve("Hi")).complete(asking(), heard)).text == "Hi"


@pytest.fixture
def secure(kind, serve, tmp_path):
    """Give a deployment on a server with a certificate of its own, which is `trusted/certificate.pem`."""
    (folder := tmp_path / "trusted").mkdir()
    key, certificate = tmp_path / "key.pem", folder / "certificate.pem"
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    )
    files = ["-subj", f"/CN={tmp_path.name}", "-keyout", key, "-out", certificate]
    for arguments in ([*request.split(), *files], ["rehash", folder]):
        subprocess.run(["openssl", *arguments], check=True, capture_output=True)

    class Secure(kind):
        tls = SSLContext(PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)

    return deployment(serve("Hi", kind=Secure))


@every_client
async def test_an_unknown_certificate_is_refused(secure, connect, heard):
    with pytest.raises(Unreachable, match="certificate verify failed"):
        await connect(secure).complete(asking(), heard)


@every_client
@pytest.mark.parametrize(
    ("variable", "path"), [("SSL_CERT_FILE", "trusted/certificate.pem"), ("SSL_CERT_DIR", "trusted")]
)
async def test_a_variable_names_the_certificates_to_trust(
    variable, path, secure, connect, heard, monkeypatch, tmp_path
):
    from dagtui.models.transport.litellm.adapter import read_certificates

    monkeypatch.setenv(variable, str(tmp_path / path))
    read_certificates()
    assert (await connect(secure).complete(asking(), heard)).text == "Hi"


async def test_a_missing_file_of_certificates_is_named(connect, serve, heard, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    server = serve("Hi")
    with pytest.raises(Unreachable, match=r"SSL_CERT_FILE.*absent\.pem"):
        await connect(deployment(server, api_base=server.api_base.replace("http", "https"))).complete(
            asking(), heard
        )
