"""Downloader middlewares, which check every request and response of every source."""
