"""Assembly of the FastAPI routes and the Gradio front end."""

import json
import warnings

import gradio as gr
from fastapi import FastAPI
from fastapi.exceptions import FastAPIDeprecationWarning

from foodcurate_ui import labels, login, photos
from foodcurate_ui.dependencies import register_error_handlers
from foodcurate_ui.security import SecurityMiddleware
from foodcurate_ui.state import AppState
from foodcurate_ui.static_files import ASSET_DIRECTORY, read_asset
from foodcurate_ui.tabs import add, classes, confirm, decide, explore, progress, review, try_it

TAB_MODULES = {
    "Confirm": confirm,
    "Decide": decide,
    "Explore": explore,
    "Review": review,
    "Classes": classes,
    "Add photos": add,
    "Progress": progress,
    "Try it": try_it,
}
SCRIPT_NAMES = ("dom", "session", "outbox", "sheet", "dialogs", "palette", "board", "map", "charts", "files")
STYLESHEET_NAMES = ("base", "board", "pages")

# Importing Scrapy gives every abstract class an attribute that raises when read, and Gradio reads them all.
gr.HTML.__provides__ = None  # type: ignore[attr-defined]


def create_app(app_state: AppState) -> FastAPI:
    """Return the ASGI app that serves the project of `app_state`."""
    # Gradio passes arguments that FastAPI deprecates, and by default that warning is shown to the user.
    warnings.filterwarnings("ignore", category=FastAPIDeprecationWarning, module="gradio")
    app = FastAPI(openapi_url=None)
    app.state.app_state = app_state
    app.add_middleware(SecurityMiddleware, app_state=app_state)
    register_error_handlers(app)
    for module in (photos, login, labels, *TAB_MODULES.values()):
        app.include_router(module.router)

    tabs = [(module.__name__.rpartition(".")[2], title) for title, module in TAB_MODULES.items()]
    with gr.Blocks(title="foodcurate", analytics_enabled=False, fill_width=True) as blocks, gr.Tabs():
        for name, title in tabs:
            with gr.Tab(title):
                gr.HTML(
                    html_template=read_asset(f"tabs/{name}.html"),
                    js_on_load=f"fc.ready.then(() => {{\n{read_asset(f'tabs/{name}.js')}\n}});",
                    apply_default_css=False,
                    elem_id=name,
                )

    stylesheet = "".join(read_asset(f"shared/{name}.css") for name in STYLESHEET_NAMES)
    script = "".join(read_asset(f"shared/{name}.js") for name in SCRIPT_NAMES)
    fonts = ["system-ui", "sans-serif"]  # Gradio's default fonts would be fetched from a CDN.
    gr.mount_gradio_app(
        app,
        blocks,
        "/",
        theme=gr.themes.Base(primary_hue="emerald", neutral_hue="stone", font=fonts, font_mono=["monospace"]),
        head=f"<style>{stylesheet}</style><script>{script}fc.TABS = {json.dumps(tabs)};</script>",
        favicon_path=str(ASSET_DIRECTORY / "icon.svg"),
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
        pwa=False,
    )
    return app
