"""Loading pretrained models, against a hub on loopback."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import safetensors.torch
import timm
import transformers

from foodcurate import FoodcurateError
from foodcurate.models.hub import load_pretrained
from foodcurate.models.siglip import load_tokenizer

pytestmark = pytest.mark.slow

MODEL_NAME = "test_resnet.r160_in1k"
LOAD_SCRIPT = f"""
from foodcurate import FoodcurateError
from foodcurate.models.hub import load_timm_model
try:
    print(load_timm_model({MODEL_NAME!r}).num_classes)
except FoodcurateError as error:
    print(error)
"""


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.request_paths.append(self.path)
        self.send_response(self.server.status_code)
        self.send_header("Content-Length", str(len(self.server.weights)))
        self.send_header("ETag", "0" * 64)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.weights)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.weights = safetensors.torch.save(timm.create_model(MODEL_NAME).state_dict())
        server.request_paths, server.status_code = [], 200
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def load_in_subprocess(hub, cache_directory):
    environment = os.environ | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HUB_CACHE": str(cache_directory),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_ETAG_TIMEOUT": "1500000000",
        "HF_HUB_DOWNLOAD_TIMEOUT": "1500000000",
        "NO_PROXY": "127.0.0.1",
    }
    return subprocess.check_output([sys.executable, "-c", LOAD_SCRIPT], env=environment, text=True)


def test_load_with_huge_timeouts_downloads_once_then_sends_no_request(hub, tmp_path):
    assert load_in_subprocess(hub, tmp_path) == "1000\n"
    assert set(hub.request_paths) == {f"/timm/{MODEL_NAME}/resolve/main/model.safetensors"}
    hub.request_paths.clear()
    assert load_in_subprocess(hub, tmp_path) == "1000\n"
    assert hub.request_paths == []


def test_load_refused_by_hub_reports_status_code(hub, tmp_path):
    hub.status_code = 403
    message = load_in_subprocess(hub, tmp_path)
    assert message.startswith(f"Cannot load the model {MODEL_NAME!r}")
    assert "403 Forbidden" in message


def test_load_error_unrelated_to_network_reports_only_its_cause():
    with pytest.raises(FoodcurateError, match=r"^Cannot load the model 'x': division by zero$"):
        load_pretrained("x", lambda: 1 / 0)


def test_tokenizer_of_first_generation_siglip_matches_sentencepiece():
    name, texts = (
        "google/siglip-base-patch16-224",
        ["a photo of crème brûlée, a type of food.", "पनीर", "x " * 99],
    )
    tokenizer = load_tokenizer(name)
    reference = load_pretrained(name, lambda: transformers.AutoTokenizer.from_pretrained(name))
    assert tokenizer.backend_tokenizer.encode("dosa").ids == reference("dosa")["input_ids"]
    options = {"padding": "max_length", "max_length": 64, "truncation": True}
    assert tokenizer(texts, **options)["input_ids"] == reference(texts, **options)["input_ids"]
