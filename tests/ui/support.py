"""Helpers that start the app in a subprocess and send it HTTP requests."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from http.cookiejar import CookieJar

from tests.support import COMMAND

PASSWORD = "long enough"


def get_labels(project):
    """Return the label of each labelled photo of `project`, by photo id."""
    return {row["id"]: row["label"] for row in project.list() if row["label"]}


def start_app(project, port=0):
    """Run `foodcurate ui` for `project`, and return the process and its URL."""
    command = [*COMMAND, "-p", project.root, "ui", "--port", str(port), "--no-browser"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    return process, next(match[0] for line in process.stdout if (match := re.search(r"http://\S+/", line)))


class HttpClient:
    """A client of the app at `url`, logged in as `account_name` if that is given."""

    def __init__(self, url, account_name=None):
        self.url = url
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(CookieJar())
        self._opener = urllib.request.build_opener(*handlers)
        if account_name:
            self.call_api("login", name=account_name, password=PASSWORD)

    def send_request(self, path, body=None, **headers):
        """GET `path`, or POST `body` to it as JSON. Return the status code and the response body."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + path, data, {"Content-Type": "application/json"} | headers
        )
        try:
            with self._opener.open(request) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def get_status(self, path, body=None, **headers):
        return self.send_request(path, body, **headers)[0]

    def call_api(self, path, /, **body):
        """POST `body` to the API route `path`, assert success, and return the parsed response."""
        status_code, response_body = self.send_request(f"api/{path}", body)
        assert status_code == 200, response_body
        return json.loads(response_body)
