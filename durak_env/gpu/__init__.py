"""Games on a GPU. Only this package needs torch, and only `launch` needs the extra."""
