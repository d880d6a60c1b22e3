from tests.cli.conftest import model, pilot

__all__ = ["model", "pilot"]
