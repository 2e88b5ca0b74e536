"""A viser server that listens where it is told to, and nowhere else, and answers no other website's script."""

import errno
import io
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
import websockets.asyncio.server

from humanoid_envs.errors import InputError


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Hiding the share button is not enough: any client could still ask for a public tunnel."""


@contextmanager
def serving(host: str, port: int) -> Iterator[viser.ViserServer]:
    """Port 0 takes any that is free."""
    address = _free_address(host, port)
    with _own_page_only(host), redirect_stdout(io.StringIO()):  # viser prints a banner, and a farewell.
        server = _Server(address, port, label="humanoid live", verbose=False)
    try:
        if port not in (0, server.get_port()):  # It was taken a moment ago, and viser moved on to the next.
            raise _in_use(port)
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def url(server: viser.ViserServer) -> str:
    """Where a browser finds the page."""
    host = server.get_host()
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{server.get_port()}"


def _own_page_only(host: str) -> Any:
    """Browsers let any website open a websocket to any port, and viser has no option to check who asks.

    So while it starts, this puts a check before the request handler that it gives to `websockets`.
    """
    serve, machine = websockets.asyncio.server.serve, socket.gethostname().lower()
    names = {"localhost", host.lower(), machine, f"{machine}.local"}

    def checked_serve(*arguments: Any, process_request: Any, **options: Any) -> Any:
        def check(connection: Any, request: Any) -> Any:
            if _is_from_own_page(request.headers, names):
                return process_request(connection, request)
            advice = "Open the address that `humanoid live` printed, or give it this name with --host.\n"
            return connection.respond(HTTPStatus.FORBIDDEN, advice)

        return serve(*arguments, process_request=check, **options)

    return patch.object(websockets.asyncio.server, "serve", checked_serve)


def _is_from_own_page(headers: Any, names: set[str]) -> bool:
    """The host is checked too, since a website can point a name of its own at this machine."""
    try:
        asked = urlsplit(f"//{headers['Host'].lower()}")
        if asked.hostname not in names:
            ipaddress.ip_address(asked.hostname or "")
        return all(urlsplit(origin.lower()).netloc == asked.netloc for origin in headers.get_all("Origin"))
    except LookupError, ValueError:
        return False


def _free_address(host: str, port: int) -> str:
    """viser takes every failure to listen for a busy port, and hangs after a thousand. So try it first."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise _in_use(port) from None
        raise InputError(
            f"Cannot listen on {host!r}, port {port}: {error}. "
            "Give --host an address of this machine, and --port one that you may use."
        ) from None
    return str(address[0])


def _in_use(port: int) -> InputError:
    return InputError(f"Port {port} is in use. Give another with --port, or --port 0 for any free one.")
