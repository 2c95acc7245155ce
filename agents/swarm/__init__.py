"""The best-of-n simulator: many agents that observe, meet and fuse beliefs under one rule."""
