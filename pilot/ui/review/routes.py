"""The review's routes. They are mounted under each app's address; `app_of` in pilot/ui/requests.py gives the app."""

from starlette.routing import BaseRoute

ROUTES: list[BaseRoute] = []
