"""Git: commits that hold only what Pilot did, and clones to ask about."""
