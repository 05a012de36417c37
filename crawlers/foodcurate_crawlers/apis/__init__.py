"""Base classes of the API sources: the client, pagination, and scheduling queries by class deficit."""
