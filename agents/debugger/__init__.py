"""The Debugger: a hypothesis first, then stored alternatives, tried one at a time."""
