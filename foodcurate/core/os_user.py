"""The operating system's current user."""

import getpass


def get_login_name() -> str:
    """Return the current user's login name, or "owner" if there is none, as in some containers."""
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return "owner"
