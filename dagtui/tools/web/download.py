"""One HTTP request, to the very address that was checked. Import this off the event loop."""

import asyncio
import socket
import urllib.request
from importlib.metadata import version

import httpx
from msgspec import Struct

from dagtui.errors import DagtuiError
from dagtui.threads import abandonable
from dagtui.tools.permissions.guards import is_private

LARGEST_RESPONSE = 20_000_000
TIMEOUT = 60.0
_HEADERS = {"User-Agent": f"Mozilla/5.0 (compatible; dagtui/{version('dagtui')})", "Accept-Encoding": "gzip"}


class Download(Struct, frozen=True):
    url: str
    body: bytes = b""
    media_type: str = ""
    charset: str | None = None
    redirect: str | None = None


class Target(Struct, frozen=True):
    url: httpx.URL
    host: str
    port: int

    @classmethod
    def of(cls, address: str) -> "Target":
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL as error:
            raise DagtuiError(f"{address} is not a valid address: {error}") from None
        if url.scheme not in ("http", "https") or not url.host:
            raise DagtuiError(f"{address} is not an http or https address.", "For a file, use read_file.")
        return cls(url, url.raw_host.decode().rstrip("."), url.port or (443 if url.scheme == "https" else 80))

    def proxy(self) -> str | None:
        proxies = urllib.request.getproxies()
        proxy = proxies.get(self.url.scheme) or proxies.get("all")
        return None if not proxy or urllib.request.proxy_bypass(self.host) else proxy

    def addresses(self) -> list[str]:
        """Blocks. Gives none for a name that only a proxy can look up."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            if self.proxy():
                return []
            raise DagtuiError(f"The host {self.host} was not found.") from None
        return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def get(target: Target, addresses: list[str]) -> Download:
    """Connect by address, so that a name cannot lead elsewhere the second time that it is looked up."""
    proxy = None if any(map(is_private, addresses)) else await abandonable(target.proxy)
    transport = await abandonable(lambda: httpx.AsyncHTTPTransport(proxy=proxy))
    routes = [target.url] if proxy else [target.url.copy_with(host=address) for address in addresses]
    timeout = httpx.Timeout(None, connect=10)
    try:
        async with (
            asyncio.timeout(TIMEOUT),
            httpx.AsyncClient(transport=transport, timeout=timeout) as client,
        ):
            for route in routes[:-1]:
                try:
                    return await _request(client, target, route)
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    continue
            return await _request(client, target, routes[-1])
    except TimeoutError:
        raise DagtuiError(f"{target.url} took more than {TIMEOUT:g} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise DagtuiError(
            f"{target.url} could not be fetched: {str(error) or type(error).__name__}"
        ) from None


async def _request(client: httpx.AsyncClient, target: Target, route: httpx.URL) -> Download:
    url = str(target.url.copy_with(userinfo=b""))
    headers = {**_HEADERS, "Host": target.url.netloc.decode()}
    async with client.stream(
        "GET", route, headers=headers, extensions={"sni_hostname": target.host}
    ) as reply:
        if reply.has_redirect_location:
            return Download(url, redirect=str(target.url.join(reply.headers["location"])))
        if not reply.is_success:
            raise DagtuiError(f"{url} answered {reply.status_code} {reply.reason_phrase}.")
        too_large = DagtuiError(f"{url} is larger than 20 MB, the limit for fetch_url.")
        if int(reply.headers.get("content-length", 0)) > LARGEST_RESPONSE:
            raise too_large
        body = bytearray()
        async for piece in reply.aiter_bytes():
            if len(body) + len(piece) > LARGEST_RESPONSE:
                raise too_large
            body += piece
        media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Download(url, bytes(body), media_type, reply.encoding if reply.charset_encoding else None)
