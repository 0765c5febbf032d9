"""From files to arrays, a few rows at a time. Nothing here knows of episodes."""
