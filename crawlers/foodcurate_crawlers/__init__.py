"""The Scrapy project. Its entry point is `runner.run_crawl`."""
