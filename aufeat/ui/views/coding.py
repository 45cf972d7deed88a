"""The Review and Stills pages. Each embeds one custom element that calls the HTTP routes, with no script reruns."""

from aufeat.ui.custom_elements import embed_custom_element


def show_review_page() -> None:
    embed_custom_element("review")


def show_stills_page() -> None:
    embed_custom_element("stills")
