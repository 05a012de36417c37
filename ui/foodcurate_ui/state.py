"""The server-side state that all routes share."""

import hashlib
from typing import Any

from foodcurate.core.os_user import get_login_name
from foodcurate.labelling.accounts import Account
from foodcurate.workflows.labelling_session import LabellingSession
from foodcurate.workflows.summaries.labelling import describe_unknown_names

MAX_UPLOAD_BYTES = 30_000_000


class AppState:
    """A labelling session, and the settings by which its HTTP clients are authenticated."""

    def __init__(
        self, session: LabellingSession, annotator: str | None, *, always_require_login: bool
    ) -> None:
        self.session = session
        self._always_require_login = always_require_login
        self.local_account = Account(annotator or get_login_name(), "admin")  # Used if no login is required.
        # Different projects reuse one port, and must not receive each other's cookies or unsaved annotations.
        self.project_key = hashlib.sha256(bytes(session.workspace.project_directory)).hexdigest()[:16]
        self.cookie_name = f"foodcurate-{self.project_key}"

    def is_login_required(self) -> bool:
        """Return whether requests need a login token."""
        return self._always_require_login or bool(self.session.accounts.all())

    def build_client_state(self, account: Account) -> dict[str, Any]:
        """Return the counts, permissions and classes that every tab displays to `account`."""
        scheduler = self.session.scheduler
        config = scheduler.task_cache.config
        aliases = config.class_list.aliases
        return scheduler.summarise_queues(account.name) | {
            "project": self.project_key,
            "name": account.name,
            "upload_limit": MAX_UPLOAD_BYTES,
            "admin": account.role == "admin",
            "logged_in": account is not self.local_account,
            "unknown_names": describe_unknown_names(scheduler.task_cache.unknown_names),
            "classes": [
                {"label": name, "aliases": aliases[name], "description": config.classes[name].description}
                for name in sorted(aliases, key=str.casefold)
            ],
        }
