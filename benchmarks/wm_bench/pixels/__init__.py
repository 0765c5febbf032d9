"""From a source of episodes to an agent: windows, recipes and training. It knows no world."""
