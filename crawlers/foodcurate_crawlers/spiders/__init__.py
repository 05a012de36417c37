"""One Scrapy spider per source."""
