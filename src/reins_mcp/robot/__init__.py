"""One robot: its link, what it can do, its pooled subscriptions and its transforms."""
