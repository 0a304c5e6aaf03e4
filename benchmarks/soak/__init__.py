"""Generated contracts whose truth is known, and what the product is held to on them."""
