"""The commands for a study with several coders: `aufeat account` and `aufeat serve`."""

from pathlib import Path

import click

from aufeat.cli.options import open_selected_workspace, workspace_option
from aufeat.errors import InvalidInputError

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("name", required=False)
@workspace_option
@click.option(
    "--lead/--coder", "is_lead", default=None, help="The role.  [default: unchanged, or coder for a new account]"
)
@click.option("--remove", "should_remove", is_flag=True, help="Remove the account. Its labels are kept.")
def account(name: str | None, workspace_directory: Path | None, is_lead: bool | None, should_remove: bool) -> None:
    """Create an account or change its password. With no NAME, list the accounts."""
    workspace = open_selected_workspace(workspace_directory, should_create=bool(name) and not should_remove)
    from aufeat.study.team import accounts

    if name and should_remove:
        accounts.remove_account(workspace, name)
    elif name:
        if is_lead is None:
            existing_account = accounts.find_account(workspace, name)
            is_lead = bool(existing_account and existing_account.is_lead)
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
        accounts.save_account(workspace, name, password, is_lead)
    lines = [f"{entry.name}: {'lead' if entry.is_lead else 'coder'}" for entry in accounts.list_accounts(workspace)]
    print("\n".join(lines) or "There are no accounts.")


@click.command()
@click.argument("url")
@workspace_option
@click.option(
    "--certificate",
    "certificate_path",
    type=EXISTING_FILE,
    help="A certificate in PEM format, for an https address with no proxy in front.",
)
@click.option("--key", "key_path", type=EXISTING_FILE, help="The certificate's private key.")
@click.option("--address", metavar="IP", help="The address to listen on.  [default: all, or 127.0.0.1 behind a proxy]")
@click.option(
    "--port", type=click.IntRange(1, 65535), help="The port to listen on.  [default: the URL's, or 8501 behind a proxy]"
)
def serve(
    url: str,
    workspace_directory: Path | None,
    certificate_path: Path | None,
    key_path: Path | None,
    address: str | None,
    port: int | None,
) -> None:
    """Let coders log in from other computers.

    URL is the address that they type, such as https://lab.example.org:8443.
    """
    if bool(certificate_path) != bool(key_path):
        raise InvalidInputError("Give both --certificate and --key, or neither.")
    workspace_directory = open_selected_workspace(workspace_directory).directory
    from aufeat.ui.launcher import serve_app

    tls_paths = (certificate_path, key_path) if certificate_path and key_path else None
    serve_app(workspace_directory, url, address, port, tls_paths)


COMMANDS = (account, serve)
