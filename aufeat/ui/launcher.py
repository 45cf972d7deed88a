"""Start the app's server for the `aufeat` and `aufeat serve` commands."""

import os
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st

from aufeat.errors import InvalidInputError, InvalidStateError
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.workspace import WORKSPACE_ENVIRONMENT_VARIABLE
from aufeat.study.team import accounts, local_access
from aufeat.ui.context import get_workspace
from aufeat.ui.server import LOOPBACK_ADDRESS, SCRIPT_PATH, announce_local_url, build_app_options

WILDCARD_ADDRESS = "0.0.0.0"
DEFAULT_PORTS = range(8501, 8600)
DEFAULT_PORT_BY_SCHEME = {"http": 80, "https": 443}
STREAMLIT_CONFIG = {
    "server.address": LOOPBACK_ADDRESS,
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "logger.level": "error",
    "logger.hideWelcomeMessage": True,
    "theme.light.primaryColor": "#1f6fd0",
    "theme.dark.primaryColor": "#3f8be8",
}


@dataclass(frozen=True)
class PublicUrl:
    """The address at which other computers reach a served study."""

    origin: str
    """As browsers send it in the Origin header: lower case, without the scheme's default port."""
    hostname: str
    port: int

    @property
    def is_https(self) -> bool:
        return self.origin.startswith("https:")


def launch_app(workspace_directory: Path | None, port: int | None, should_open_browser: bool) -> None:
    """Run the app on the loopback interface until it is interrupted.

    Without `port`, reuse the workspace's previous port if it is free, because browsers store unsent edits by origin.
    """
    if workspace_directory:
        os.environ[WORKSPACE_ENVIRONMENT_VARIABLE] = str(workspace_directory)
    previous_port = setting_table.find_port(get_workspace())
    selected_port = _select_port(port, previous_port)

    def announce_start() -> None:
        if previous_port not in (None, selected_port):
            print(
                f"Last time the port was {previous_port}. "
                f"If edits were waiting to be saved, start again with --port {previous_port}."
            )
        local_access.record_port(get_workspace(), selected_port)
        announce_local_url(selected_port, should_open_browser)

    config = {**STREAMLIT_CONFIG, "server.port": selected_port}
    st.App(SCRIPT_PATH, **build_app_options(announce_start)).run(config=config)


def serve_app(
    workspace_directory: Path, url: str, address: str | None, port: int | None, tls_files: tuple[Path, Path] | None
) -> None:
    """Run the app for other computers, which reach it at `url`, until it is interrupted.

    `address` and `port` are where the server listens. `tls_files` are the paths of a certificate and its private key.
    An https `url` without `tls_files` means that a proxy terminates TLS, so the server listens on loopback by default.
    """
    os.environ[WORKSPACE_ENVIRONMENT_VARIABLE] = str(workspace_directory)
    public_url = _parse_public_url(url)
    if not accounts.has_accounts(get_workspace()):
        raise InvalidStateError("Serving needs accounts. Make yours first: aufeat account NAME --lead")
    if tls_files:
        _check_tls_files(*tls_files, public_url)
    is_behind_proxy = public_url.is_https and not tls_files
    address = address or (LOOPBACK_ADDRESS if is_behind_proxy else WILDCARD_ADDRESS)
    port = port or (DEFAULT_PORTS[0] if is_behind_proxy else public_url.port)
    if not _is_port_free(port, address):
        raise InvalidInputError(f"aufeat cannot listen on port {port} of {address}. Choose a free port above 1024.")

    def announce_start() -> None:
        if is_behind_proxy:
            print(f"There is no certificate, so an HTTPS proxy must forward requests to http://{address}:{port}.")
        if not public_url.is_https:
            print("This address is not encrypted: anyone on the network can read passwords and videos. Use https.")
        print(f"aufeat is at {public_url.origin}. Press Ctrl+C here to stop it.", flush=True)

    config = {
        **STREAMLIT_CONFIG,
        "server.address": address,
        "server.port": port,
        # Without this setting, Streamlit asks a web service for the server's public address.
        "browser.serverAddress": public_url.hostname,
    }
    if tls_files:
        certificate_path, key_path = tls_files
        config |= {"server.sslCertFile": str(certificate_path), "server.sslKeyFile": str(key_path)}
    st.App(SCRIPT_PATH, **build_app_options(announce_start, public_url.origin)).run(config=config)


def _select_port(requested_port: int | None, previous_port: int | None) -> int:
    """Return `requested_port`, or without one the first free port of `previous_port` and DEFAULT_PORTS."""
    if requested_port:
        if not _is_port_free(requested_port):
            raise InvalidInputError(f"Port {requested_port} is in use. Choose another with --port.")
        return requested_port
    for port in (previous_port, *DEFAULT_PORTS):
        if port and _is_port_free(port):
            return port
    raise InvalidStateError(f"Ports {DEFAULT_PORTS[0]} to {DEFAULT_PORTS[-1]} are in use. Choose another with --port.")


def _parse_public_url(url: str) -> PublicUrl:
    message = (
        f"The URL must be the http or https address that coders will type, with no path, not “{url}”. "
        "An example is https://lab.example.org:8443."
    )
    try:
        parts = urlsplit(url.strip().lower())
        default_port = DEFAULT_PORT_BY_SCHEME[parts.scheme]
        port = parts.port or default_port
    except (KeyError, ValueError):
        raise InvalidInputError(message) from None
    if not parts.hostname or parts.hostname == WILDCARD_ADDRESS or parts.path.strip("/") or parts.username:
        raise InvalidInputError(message)
    host = parts.netloc.removesuffix(f":{default_port}")
    return PublicUrl(f"{parts.scheme}://{host}", parts.hostname, port)


def _check_tls_files(certificate_path: Path, key_path: Path, public_url: PublicUrl) -> None:
    if not public_url.is_https:
        raise InvalidInputError(f"With a certificate, the URL must start with https://, but it is {public_url.origin}.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate_path, key_path)
    except ssl.SSLError:
        raise InvalidInputError(
            f"{certificate_path} and {key_path} are not a certificate and its private key, in PEM format."
        ) from None


def _is_port_free(port: int, address: str = LOOPBACK_ADDRESS) -> bool:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError:
        return False
    return True
