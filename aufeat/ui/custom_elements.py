"""Embeds the custom elements that `static/` defines in Streamlit pages."""

from pathlib import Path
from typing import Literal

import streamlit as st

STATIC_DIRECTORY = Path(__file__).with_name("static")
# Streamlit may run this script again at any time. `mountElement` reuses the element, which keeps its state.
_LOADER_SCRIPT = """
export default ({ data, parentElement }) => {
  import(`${location.origin}/aufeat/static/mount.js`).then(({ mountElement }) => mountElement(data, parentElement));
};
"""
# Streamlit requests its host configuration whenever it reconnects, and shows a refusal's raw body in a dialog.
_SESSION_WATCHER_HTML = """
<style>.stElementContainer:has(#session-watcher) { display: none; }</style><span id="session-watcher"></span>
<script>
window.aufeatSessionWatcher ??= new PerformanceObserver(async (entries) => {
  if (!entries.getEntries().some(({ name }) => name.endsWith("/_stcore/host-config"))) return;
  const options = { method: "HEAD", cache: "no-store" };
  const response = await fetch("/aufeat/static/icon.svg", options).catch(() => null);
  if (response?.status === 401) location.reload();
});
window.aufeatSessionWatcher.observe({ type: "resource" });
</script>
"""
_render_component = st.components.v2.component("aufeat", js=_LOADER_SCRIPT)


def embed_session_watcher() -> None:
    """Add a script that reloads the page once the session has ended, so that the server redirects to the login form."""
    st.html(_SESSION_WATCHER_HTML, unsafe_allow_javascript=True)


def embed_custom_element(name: Literal["review", "stills", "upload"]) -> None:
    """Add the element `<aufeat-NAME>` to the page."""
    _render_component(data=name, key=f"aufeat-{name}")
