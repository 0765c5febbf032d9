"""The benchmark: it joins the worlds to the agents, and sets measurement beside theory."""
