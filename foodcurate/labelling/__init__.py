"""Task scheduling, annotations, review, class edits and accounts."""
