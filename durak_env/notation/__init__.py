"""Cards, moves and rules, as people write them."""
