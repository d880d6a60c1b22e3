"""Working copies: private folders in which commands run, so that nothing they write reaches the user's."""
