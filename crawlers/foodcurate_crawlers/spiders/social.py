"""The spider that crawls every configured social network concurrently."""

from foodcurate_crawlers.apis.spider import ApiSpider
from foodcurate_crawlers.spiders.bluesky import BlueskyClient
from foodcurate_crawlers.spiders.flickr import FlickrClient
from foodcurate_crawlers.spiders.mastodon import MastodonClient
from foodcurate_crawlers.spiders.reddit import RedditClient


class SocialSpider(ApiSpider):
    """The `social` source."""

    name = "social"
    client_classes = (MastodonClient, BlueskyClient, RedditClient, FlickrClient)
