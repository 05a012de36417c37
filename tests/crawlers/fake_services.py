"""A fake of each API on a MockServer, following the service's documentation, errors included."""

import itertools
import json
from base64 import b64encode
from collections import defaultdict
from urllib.parse import unquote, urlsplit

from tests.crawlers.mock_server import MockResponse

CREDENTIALS = {
    "BLUESKY_HANDLE": "tester.test",
    "BLUESKY_APP_PASSWORD": "S3CRET-app-password",
    "REDDIT_CLIENT_ID": "S3CRET-client",
    "REDDIT_CLIENT_SECRET": "S3CRET-reddit",
    "REDDIT_USERNAME": "tester",
    "FLICKR_API_KEY": "S3CRET/key+1",
}


class FakeService:
    """A subclass implements `build_post(name, post_id)` and `handle_request(path, request)`.

    `posts` holds each query's results, in order. `injected_responses` are sent before any regular response.
    """

    page_size = 4

    def __init__(self, server):
        self.server, self.url = server, server.url
        self.posts, self.injected_responses, self.calls = defaultdict(list), [], []
        self._post_ids = itertools.count(1000)
        server.api_handler = self._dispatch_request

    def _dispatch_request(self, request):
        path = unquote(urlsplit(request.path).path)
        if path.startswith(("/robots.txt", "/.well-known", "/img")):
            return None
        self.calls.append(request)
        if self.injected_responses:
            return self.injected_responses.pop(0)
        return self.handle_request(path, request)

    def build_response(self, payload, status=200, headers=None):
        """Return a response whose body is `payload` as JSON."""
        return MockResponse(json.dumps(payload).encode(), status, headers or {})

    def add_image(self, name):
        """Serve a photo at /img/NAME, and return its URL."""
        return self.url + self.server.add_photo(f"/img/{name}")

    def add_post(self, query, name, **overrides):
        """Insert a post called `name`, with `overrides`, as the first result of `query`, and return it."""
        post = self.build_post(name, next(self._post_ids)) | overrides
        self.posts[query].insert(0, post)
        return post

    def get_page(self, query, offset):
        """Return the page of `query` at `offset`, and the next offset or None."""
        end = offset + self.page_size
        return self.posts[query][offset:end], end if end < len(self.posts[query]) else None


class FakeMastodon(FakeService):
    required_token = None  # If set, timelines require authentication, as on Pixelfed.
    access_level = "public"

    def build_account(self, name="asha", **overrides):
        flags = {"noindex": False, "indexable": True, "discoverable": None}
        return {"acct": name, "url": f"{self.url}/@{name}", "note": ""} | flags | overrides

    def build_post(self, name, post_id):
        attachment = {"type": "image", "url": self.add_image(name), "preview_url": None, "description": None}
        return {
            "id": str(post_id),
            "url": f"{self.url}/posts/{name}",
            "visibility": "public",
            "sensitive": False,
            "spoiler_text": "",
            "content": f"<p>{name}</p>",
            "tags": [{"name": "food"}],
            "account": self.build_account(),
            "media_attachments": [attachment],
        }

    def handle_request(self, path, request):
        if path == "/api/v2/instance":
            access_rules = {"local": self.access_level, "remote": self.access_level}
            return self.build_response(
                {"configuration": {"timelines_access": {"hashtag_feeds": access_rules}}}
            )
        if request.headers["Authorization"] != (self.required_token and f"Bearer {self.required_token}"):
            return self.build_response({"error": "This method requires an authenticated user"}, 422)
        hashtag = path.removeprefix("/api/v1/timelines/tag/")
        posts = self.posts[hashtag] if self.access_level == "public" else []
        older_posts = [post for post in posts if int(post["id"]) < int(request.query.get("max_id", 10**9))]
        return self.build_response(older_posts[: self.page_size])


class FakeBluesky(FakeService):
    searches_per_token = 3
    _token_number = _search_count = 0

    def build_post(self, name, post_id):
        image = {"fullsize": self.add_image(name), "thumb": self.add_image(f"small-{name}"), "alt": ""}
        return {
            "uri": f"at://did:plc:abc/app.bsky.feed.post/{post_id}",
            "author": {"did": "did:plc:abc", "handle": "asha.test", "labels": []},
            "record": {"text": name},
            "labels": [],
            "embed": {"$type": "app.bsky.embed.images#view", "images": [image]},
        }

    def handle_request(self, path, request):
        method, authorization = path.rpartition(".")[2], request.headers["Authorization"]
        if method == "getAuthorFeed":
            posts, cursor = self.get_page(request.query["actor"], int(request.query.get("cursor", 0)))
            feed = [
                {"post": post} | ({"reason": {"by": {}}} if post.get("reposted") else {}) for post in posts
            ]
            return self.build_response({"feed": feed} | ({"cursor": str(cursor)} if cursor else {}))
        if method == "searchPosts":
            self._search_count += 1
            if authorization != f"Bearer S3CRET-access-{self._token_number}":
                return MockResponse(b"<html>Forbidden</html>", 403)
            if self._search_count > self.searches_per_token:
                return self.build_response({"error": "ExpiredToken", "message": "Token has expired"}, 400)
            posts, cursor = self.get_page(request.query["q"], int(request.query.get("cursor", 0)))
            return self.build_response({"posts": posts} | ({"cursor": str(cursor)} if cursor else {}))
        if method == "createSession":
            is_authorised = json.loads(request.body) == {
                "identifier": CREDENTIALS["BLUESKY_HANDLE"],
                "password": CREDENTIALS["BLUESKY_APP_PASSWORD"],
            }
        else:
            is_authorised = authorization == "Bearer S3CRET-refresh"
        if not is_authorised:
            return self.build_response({"error": "AuthenticationRequired"}, 401)
        self._token_number, self._search_count = self._token_number + 1, 0
        return self.build_response(
            {"accessJwt": f"S3CRET-access-{self._token_number}", "refreshJwt": "S3CRET-refresh"}
        )


class FakeReddit(FakeService):
    def build_post(self, name, post_id):
        return {
            "name": f"t3_{post_id}",
            "title": name,
            "author": "asha",
            "subreddit": "food",
            "permalink": f"/r/food/comments/{post_id}/",
            "over_18": False,
            "is_robot_indexable": True,
            "removed_by_category": None,
            "post_hint": "image",
            "url": self.add_image(name),
        }

    def handle_request(self, path, request):
        if path == "/api/v1/access_token":
            client_credentials = f"{CREDENTIALS['REDDIT_CLIENT_ID']}:{CREDENTIALS['REDDIT_CLIENT_SECRET']}"
            is_authorised = (
                request.headers["Authorization"] == f"Basic {b64encode(client_credentials.encode()).decode()}"
                and request.body == b"grant_type=client_credentials"
            )
            return self.build_response(
                {"access_token": "S3CRET-token"} if is_authorised else {"error": "invalid_grant"}
            )
        if request.headers["Authorization"] != "Bearer S3CRET-token":
            return self.build_response({"error": 401}, 401)
        if not path.startswith("/r/food/"):
            return self.build_response({}, 302, {"Location": "/subreddits/search"})
        query = request.query.get("q") or path.rpartition("/")[2]
        cursors = [None, *(post["name"] for post in self.posts[query])]
        posts, next_offset = self.get_page(query, cursors.index(request.query.get("after")))
        children = [{"kind": "t3", "data": post} for post in posts]
        next_cursor = next_offset and posts[-1]["name"]
        return self.build_response({"data": {"children": children, "after": next_cursor}})


class FakeFlickr(FakeService):
    """Reports a page size of 2,000 and counts each photo as 500, so two pages reach the result limit."""

    def build_post(self, name, post_id):
        return {
            "id": str(post_id),
            "owner": "12@N00",
            "ownername": "Asha",
            "title": name,
            "license": "11",
            "tags": "food lunch",
            "description": {"_content": "<b>Crisp</b>"},
            "url_c": self.add_image(name),
            "url_m": self.add_image(f"small-{name}"),
            "uploaded": 1_100_000_000 + (post_id - 1000) * 20_000_000,
        }

    def build_response(self, payload, status=200, headers=None):
        return super().build_response(payload, status, headers or {"X-Robots-Tag": "noindex"})

    def handle_request(self, path, request):
        query = request.query
        if query["api_key"] != CREDENTIALS["FLICKR_API_KEY"]:
            message = f"Invalid API Key {query['api_key']}"
            return self.build_response({"stat": "fail", "code": 100, "message": message})
        start, end = int(query.get("min_upload_date", 0)), int(query.get("max_upload_date", 2**32))
        matches = [post for post in self.posts[query["text"]] if start <= post["uploaded"] <= end]
        offset = (min(int(query["page"]), 2) - 1) * self.page_size
        results = {
            "pages": -(-len(matches) // self.page_size),
            "perpage": 2_000,
            "total": str(500 * len(matches)),
            "photo": matches[offset : offset + self.page_size],
        }
        return self.build_response({"stat": "ok", "photos": results})


class FakeCommons(FakeService):
    """Omits "imageinfo" from half of each batch, and sends it in the next response."""

    def build_post(self, name, post_id, mime_type="image/jpeg"):
        metadata = {"LicenseShortName": "CC BY-SA 4.0", "Artist": '<a href="/u">Asha</a>'}
        image_info = {
            "url": self.add_image(f"huge-{name}"),
            "thumburl": self.add_image(name),
            "descriptionurl": f"{self.url}/wiki/File:{name}.jpg",
            "mime": mime_type,
            "extmetadata": {key: {"value": value} for key, value in metadata.items()},
        }
        return {"pageid": post_id, "title": f"File:{name}.jpg", "imageinfo": [image_info]}

    def handle_request(self, path, request):
        assert path == "/w/api.php"
        query = request.query
        offset, parity = int(query.get("gsroffset", 0)), int(query.get("iicontinue", 0))
        files, next_offset = self.get_page(
            query.get("gcmtitle") or query["gsrsearch"].removesuffix(" filetype:bitmap"), offset
        )
        if not files:
            return self.build_response({"batchcomplete": True})
        pages = [
            file if index % 2 == parity else {"title": file["title"]} for index, file in enumerate(files)
        ]
        payload = {"query": {"pages": pages}}
        if not parity:
            payload["continue"] = {"iicontinue": 1, "gsroffset": offset, "continue": "||"}
        elif next_offset:
            payload["continue"] = {"gsroffset": next_offset, "continue": "||"}
        return self.build_response(payload)
