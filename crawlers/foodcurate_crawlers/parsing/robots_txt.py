"""The records of a robots.txt file that apply to this crawler.

Groups are selected here, as RFC 9309 specifies, and Protego only matches paths: it would apply a group for
"food" to "foodcurate", and not one for "foodcurate/1.0".
"""

import re
from collections.abc import Iterable

from protego import Protego

from foodcurate_crawlers.parsing.opt_outs import AGENT_NAME, parse_training_signal

_ALL_AGENTS = "*"
# Like Protego, these accept a missing colon and the common misspellings.
_USER_AGENT_LINE = re.compile(r"user[- ]?agent\b[\s:]*(?:\**(?P<token>[\w-]+)|(?P<wildcard>\*))?", re.I)
_RULE_LINE = re.compile(r"(dis+|dias)?a?l+[oa]w\b", re.I)
_SITEMAP_LINE = re.compile(r"site-?maps?\b", re.I)
_CONTENT_SIGNAL_LINE = re.compile(r"content-signals?\s*:\s*(?P<path>[/*]\S*)?(?P<signals>.*)", re.I)


class RobotsRules:
    """The rules, Crawl-delay, content signals and sitemaps that the robots.txt `text` gives `AGENT_NAME`."""

    def __init__(self, text: str) -> None:
        lines = _select_lines(text)
        self._access_rules = _parse_group(lines)
        self.sitemaps = list(self._access_rules.sitemaps)
        self.crawl_delay = self._access_rules.crawl_delay(AGENT_NAME) or 0
        signals = _parse_training_signals(lines)
        self._training_rules = _parse_group(
            f"{'Allow' if is_allowed else 'Disallow'}: {path}" for path, is_allowed in signals.items()
        )
        self.reserves_whole_host = "/" in signals and not any(signals.values())  # Against training.

    def can_fetch(self, url: str) -> bool:
        """Return whether the Allow and Disallow rules permit a request for `url`."""
        return self._access_rules.can_fetch(url, AGENT_NAME)

    def can_train(self, url: str) -> bool:
        """Return False if the Content-Signal with the longest path that matches `url` has ai-train=no."""
        return self._training_rules.can_fetch(url, AGENT_NAME)


def _select_lines(text: str) -> list[str]:
    """Return the site-wide lines of `text`, and those of all groups for `AGENT_NAME`, or else for "*".

    Only a rule ends a group's list of agents (RFC 9309, 2.2.4). Another record, such as Crawl-delay, applies
    to the consecutive User-agent lines before it.
    """
    site_wide_lines: list[str] = []
    lines_by_agent: dict[str, list[str]] = {}
    group_agents: set[str] = set()
    consecutive_agents: set[str] = set()
    has_group = has_rule = has_record = False
    for raw_line in re.split(r"[\r\n]+", text):
        line = raw_line.partition("#")[0].strip()
        if agent_match := _USER_AGENT_LINE.match(line):
            if has_rule:
                group_agents.clear()
            if has_record:
                consecutive_agents.clear()
            has_group, has_rule, has_record = True, False, False
            agent = (agent_match["token"] or agent_match["wildcard"] or "").lower()
            if agent in (AGENT_NAME, _ALL_AGENTS):
                lines_by_agent.setdefault(agent, [])
                group_agents.add(agent)
                consecutive_agents.add(agent)
        elif _SITEMAP_LINE.match(line) or (not has_group and _CONTENT_SIGNAL_LINE.match(line)):
            site_wide_lines.append(line)
        elif line:
            is_rule = bool(_RULE_LINE.match(line))
            has_rule, has_record = has_rule or is_rule, True
            for agent in group_agents if is_rule else consecutive_agents:
                lines_by_agent[agent].append(line)
    return site_wide_lines + lines_by_agent.get(AGENT_NAME, lines_by_agent.get(_ALL_AGENTS, []))


def _parse_group(lines: Iterable[str]) -> Protego:
    return Protego.parse("\n".join([f"User-agent: {_ALL_AGENTS}", *lines]))


def _parse_training_signals(lines: Iterable[str]) -> dict[str, bool]:
    """Return whether the Content-Signal records in `lines` allow training, by path pattern. "no" prevails."""
    signals: dict[str, bool] = {}
    for match in filter(None, map(_CONTENT_SIGNAL_LINE.match, lines)):
        if (is_allowed := parse_training_signal(match["signals"])) is not None:
            path = (match["path"] or "").rstrip("*") or "/"
            signals[path] = is_allowed and signals.get(path, True)
    return signals
