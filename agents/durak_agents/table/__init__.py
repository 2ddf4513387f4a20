"""Playing against bots and friends: in a browser, or in the terminal."""
